"""A generated shop with no titles: repeats, kinds of event, attributes and rules."""

import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import rec_tag
from benchmarks.clicks.shop import DAY, START, generate
from rec_tag.cli.main import main
from rec_tag.errors import DataError, OptionError
from rec_tag.tasks.click.catalogue.inheriting import inherit
from rec_tag.tasks.click.catalogue.state import restored
from rec_tag.testing.serving import check_serves

EVENTS, ITEMS = generate(users=150, size=360, days=35)
END = START + 28 * DAY
TRAIN, BY_ID = EVENTS[EVENTS["time"] < END], ITEMS.set_index("item")
KINDS = {"columns": "clicked=kind", "clicks": "view,cart,buy", "dislikes": "return", "goal": "buy"}
HISTORY = TRAIN[TRAIN["user"] == "U3"]


@pytest.fixture(scope="module")
def trained():
    options = {"seen": "include", "reranker_requests": 900, "verbose": False}
    return rec_tag.fit("recommender", (TRAIN, ITEMS), **KINDS, **options)


@pytest.fixture
def shop(trained):
    with restored(trained.service.state):
        yield trained


def listed(model, history=HISTORY, top_k=10, **rules):
    return BY_ID.loc[model.recommend(history, top_k, END, **rules)["item"]]


def test_the_next_event_metrics_are_those_of_a_slow_replay_and_beat_the_baselines(shop):
    later = EVENTS[(EVENTS["time"] >= END) & EVENTS["user"].isin([f"U{n}" for n in range(12)])]
    log = pd.concat([TRAIN, later])
    ranks, own_ranks = [], []
    kept = later.groupby(["user", "item"]).filter(lambda own: "return" not in own["kind"].values)
    for buy in kept[kept["kind"] == "buy"].itertuples():
        history = log[(log["user"] == buy.user) & (log["time"] < buy.time)]
        best = shop.recommend(history, at=buy.time)["item"].tolist()
        ranks.append([*best, buy.item].index(buy.item))
        returned = history["item"][history["kind"] == "return"]
        latest = history["item"][~history["item"].isin(returned)][::-1].unique().tolist()
        own_ranks.append([*latest[:10], buy.item].index(buy.item) if len(latest) >= 10 else np.nan)
    outcome, baselines = shop.assess((log, ITEMS))
    found, ranks = outcome.metrics(), np.array(ranks)
    assert found["next_hit@10"] == pytest.approx(np.mean(ranks < 10))
    assert found["next_mrr@10"] == pytest.approx(np.mean((ranks < 10) / (ranks + 1)))
    assert baselines["own latest"].metrics()["next_hit@10"] == pytest.approx(
        np.mean(np.array(own_ranks) < 10)
    )
    assert set(baselines) >= {"own most frequent", "own latest", "item-kNN"}
    assert all(found["next_mrr@10"] > each.metrics()["next_mrr@10"] for each in baselines.values())


def test_seen_says_whether_items_of_the_history_are_listed(shop):
    own = set(HISTORY["item"])
    assert set(listed(shop).index) & own
    assert not set(listed(shop, top_k=100, seen="exclude").index) & own
    returned = set(HISTORY["item"][HISTORY["kind"] == "return"])
    assert returned and set(listed(shop, top_k=100, seen="only").index) == own - returned


def test_an_item_in_the_cart_outranks_one_that_was_only_viewed_later(shop):
    events = {"item": ["P1", "P1", "P13"], "kind": ["view", "Cart", "view"]}
    times = END + pd.to_timedelta([-90, -60, -30], "s")
    history = pd.DataFrame(events | {"time": times})
    in_cart = shop.recommend(history[:2], at=END).set_index("item")["score"]
    viewed = shop.recommend(history[:2].assign(kind="view"), at=END).set_index("item")["score"]
    assert in_cart.index[0] == "P1" and in_cart["P1"] > viewed.get("P1", -np.inf)
    assert shop.recommend(history[::-1], at=END).equals(shop.recommend(history, at=END))
    assert shop.recommend(history, at=times[2]).equals(shop.recommend(history[:2], at=times[2]))


def test_a_dislike_is_never_listed_and_counts_against_its_shelf(shop):
    bought = pd.DataFrame({"item": ["P0", "P1", "P12", "P13"], "kind": "buy"})
    both = pd.concat([bought, pd.DataFrame({"item": ["P37", "P49"], "kind": "return"})])

    def scores(history, shelf):
        return shop.recommend(history, 100, category=shelf).set_index("item")["score"]

    falls = [scores(bought, shelf) - scores(both, shelf) for shelf in ("shelf 0", "shelf 1")]
    assert set(falls[1].index[falls[1].isna()]) == {"P37", "P49"}
    assert falls[1].min() > 0 and falls[1].mean() > falls[0].mean() + 0.5
    returned = pd.concat([bought, bought[:1].assign(kind="return")])
    assert set(listed(shop, returned, seen="only").index) == {"P1", "P12", "P13"}


def test_where_applies_before_retrieval_so_the_list_is_full(shop):
    where = {"brand": ["a", "B"], "price": {"min": 5, "max": 20}, "In_Stock": True}
    fits = ITEMS.query("brand in ['A', 'B'] and 5 <= price <= 20 and in_stock")["item"]
    assert 10 < len(fits) < 100
    assert set(listed(shop, [], 100, where=where).index) == set(fits)
    assert set(shop.similar("P0", 100, where)["item"]) == set(fits) - {"P0"}


def test_each_of_an_items_categories_matches_and_an_unknown_one_is_named(shop, caplog):
    on_shelves = ITEMS["item"][np.isin(np.arange(len(ITEMS)) % 12, [2, 3])]
    assert set(listed(shop, [], 100, category=["Shelf 2", "shelf 3"]).index) == set(on_shelves)
    assert listed(shop, [], category="sale")["category"].str.endswith("|sale").sum() == 10
    assert listed(shop, category="shelve").empty and "category 'shelve'" in caplog.text


def test_max_per_keeps_the_best_of_each_value_and_the_list_full(shop):
    free, limited = listed(shop, top_k=100), listed(shop, top_k=100, max_per={"brand": 2})
    assert set(Counter(limited["brand"]).values()) == {2} and len(limited) == 16
    assert limited.index[:8].tolist() == free.groupby("brand").head(2).index[:8].tolist()
    assert BY_ID["brand"][shop.similar("P0", 8, max_per={"brand": 1})["item"]].nunique() == 8


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"where": {"brnad": "A"}}, "no attribute 'brnad'. Did you mean 'brand'"),
        ({"where": {"brand": {"min": 1}}}, "holds names, not numbers"),
        ({"where": {"price": "cheap"}}, "a range such as 5..20"),
        ({"where": {"price": True}}, "a range such as 5..20"),
        ({"where": {"price": {"from": 5}}}, "a range such as 5..20"),
        ({"where": {"price": "20..5"}}, "ends before it starts"),
        ({"where": "price < 5"}, "maps attributes to values"),
        ({"max_per": {"brand": 0}}, "at least 1"),
        ({"seen": "all"}, "exclude, include, only"),
    ],
)
def test_a_wrong_rule_is_named(shop, rules, message):
    with pytest.raises(OptionError, match=message):
        shop.recommend([], **rules)


def test_a_value_stays_one_value(shop):
    assert listed(shop, where={"brand": "A\tprice=5..20"}).empty


def test_a_refresh_changes_stock_and_prices_and_keeps_the_other_attributes(shop):
    first, second = listed(shop, where={"in_stock": True}).index[:2]
    shop.refresh(pd.DataFrame({"item": [first], "in_stock": ["no"]}), append=True)
    shop.refresh(pd.DataFrame({"item": [second, "new"], "price": "0,25 €"}), append=True)
    assert first not in listed(shop, where={"in_stock": True}).index
    assert set(shop.recommend([], where={"price": {"max": 0.5}})["item"]) == {second, "new"}
    assert listed(shop, where={"price": 0.25, "brand": BY_ID["brand"][second]}).index == [second]


def test_the_whole_log_counts_as_its_parts_do_and_taste_stays(shop):
    def arrays():
        return {
            name: shop.service.state[name].numpy() for name in ("kind_users", "repeats", "factors")
        }

    before = arrays()
    new_users = EVENTS[EVENTS["time"] >= END].assign(user=lambda rows: "new " + rows["user"])
    shop.refresh(events=new_users)
    added = arrays()
    tally = shop.refresh(events=pd.concat([TRAIN, new_users]))
    assert tally["counted"] == 0 and added["kind_users"].sum() > before["kind_users"].sum()
    for name, values in arrays().items():
        np.testing.assert_allclose(values, added[name], 1e-4, 1e-4, err_msg=name)
    np.testing.assert_array_equal(added["factors"], before["factors"])
    expected = pd.concat([TRAIN, new_users]).drop_duplicates(["user", "item", "kind"])
    assert added["kind_users"].sum() == len(expected)


def test_similar_items_are_from_the_same_shelf(shop):
    assert sum(int(item[1:]) % 12 == 5 for item in shop.similar("P5")["item"]) >= 8


def test_the_command_takes_the_rules(shop, tmp_path, monkeypatch):
    monkeypatch.setattr("rec_tag.api.load", lambda folder: shop)
    HISTORY.to_csv(tmp_path / "events.csv", index=False)
    rules = "--where brand=A,B,C --where price=5.. --where in_stock=true --max-per brand=2"
    arguments = f"--data {tmp_path} --out {tmp_path}/out.jsonl --at {END.date()} --seen exclude"
    assert main(["recommend", "model", *arguments.split(), *rules.split()]) == 0
    where = {"brand": [*"ABC"], "price": {"min": 5}, "in_stock": True}
    expected = listed(shop, seen="exclude", where=where, max_per={"brand": 2}).index.tolist()
    assert json.loads((tmp_path / "out.jsonl").read_text())["items"] == expected
    assert len(expected) == 6


def test_a_rows_list_depends_on_no_other_of_its_batch_however_wrong(shop):
    def ask(*rows):
        names = "history", "times", "kinds", "seen", "where", "max_per", "exclude"
        inputs = {name: tf.constant([row.get(name, "") for row in rows]) for name in names}
        zeros = tf.zeros(len(rows), tf.float64)
        found = shop.service.signatures["recommend_query"](**inputs, at=zeros, max_age=zeros)
        return found["items"].numpy(), found["scores"].numpy()

    own = {"history": "P1\tP2", "kinds": "buy\tview", "where": "price=..30", "max_per": "brand=3"}
    others = [
        {"where": "colour=red"},
        {"where": "price=cheap"},
        {
            "history": "\t".join(ITEMS["item"]),
            "times": "soon",
            "seen": "only",
            "max_per": "category=1",
        },
    ]
    (alone, scores), (beside, batch_scores) = ask(own), ask(own, *others)
    np.testing.assert_equal(beside[0], alone[0])
    np.testing.assert_allclose(batch_scores[0], scores[0], atol=1e-4)
    assert not any(beside[1:3].ravel()) and beside[3, 0]


def test_it_is_saved_without_an_encoder_and_a_training_keeps_a_change_of_stock(shop, tmp_path):
    live = rec_tag.load(shop.save(tmp_path))
    assert not shop.manifest.encoders and listed(live).equals(listed(shop))
    best = listed(shop, where={"in_stock": True}).index[0]
    live.refresh(pd.DataFrame({"item": [best], "in_stock": False}), append=True)
    inherit(shop.service, live.service, started=0, now=END.timestamp())
    assert best not in listed(shop, where={"in_stock": True}).index


@pytest.mark.slow
def test_it_answers_in_servings_loader(shop, tmp_path):
    check_serves(shop.save(tmp_path), shop.service)


def test_a_model_that_reads_titles_says_what_to_do_without_them():
    with pytest.raises(DataError, match=r"no titles.*train `recommender`"):
        rec_tag.fit("rnn", TRAIN, **KINDS, verbose=False)
