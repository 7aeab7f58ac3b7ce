"""Generated texts with tags and classes, for trying things out with no data at hand."""

import random

import pandas as pd

# Each tag with words that hint at it, from the most frequent tag to the rarest.
_TAGS = {
    "baking": "oven batter tin rise",
    "food-safety": "bacteria spoiled leftovers smell",
    "substitutions": "replacement alternative swap stand-in",
    "bread": "loaf crust dough crumb",
    "chicken": "thighs wings drumsticks poultry",
    "equipment": "mixer gadget blender thermometer",
    "eggs": "yolk whites omelette shell",
    "sauce": "gravy roux ketchup reduction",
    "cake": "sponge frosting layers icing",
    "freezing": "frost thawing ice defrosting",
    "cheese": "cheddar mozzarella rind curds",
    "cast-iron": "skillet rust seasoning griddle",
    "pasta": "spaghetti noodles lasagne semolina",
    "chocolate": "cocoa ganache truffles tempering",
    "rice": "basmati risotto grains pilaf",
    "coffee": "espresso grinder crema roast",
    "fish": "salmon cod fillet tuna",
    "slow-cooking": "stew braise crockpot casserole",
    "soup": "broth stock chowder ladle",
    "knives": "blade whetstone edge cleaver",
    "cookies": "biscuits shortbread gingersnaps cutter",
    "deep-frying": "fryer splatter doughnuts tempura",
    "spices": "cumin paprika turmeric nutmeg",
    "potatoes": "mash russet wedges peel",
    "ice-cream": "gelato sorbet churn scoop",
    "grilling": "charcoal skewers barbecue smoke",
    "tea": "oolong kettle leaves infuser",
    "sous-vide": "vacuum circulator pouch bath",
    "pickling": "brine vinegar jars gherkins",
    "vegan": "tofu seitan tempeh plant-based",
}
_TITLES = (
    "What went wrong with my {}?",
    "How do I get better results with {}?",
    "Is there a trick to {}?",
    "A beginner's question about {}",
    "What should I know about {}?",
)
_QUESTIONS = (
    "I keep having trouble with the {}.",
    "My recipe says little about the {}.",
    "A friend told me to watch the <em>{}</em>.",
    "Could the {} be the cause?",
    "Last time the <strong>{}</strong> let me down.",
)
_ASIDES = ("Any advice is welcome.", "I have tried twice.", "Thanks &amp; sorry if this is basic.")

# Each class with its subjects and what they do.
_CLASSES = {
    "business": (
        "the bank, a retailer, the chief executive, an investor, the airline, a start-up",
        "cut its forecast, raised prices, reported a profit, agreed a merger, sold its shares",
    ),
    "sport": (
        "the striker, the coach, a sprinter, the home team, the goalkeeper, the champion",
        "won the final, missed a penalty, broke the record, lost the match, led at half time",
    ),
    "science": (
        "a biologist, the laboratory, an astronomer, the probe, a chemist, the telescope",
        "found a new species, measured the orbit, repeated the experiment, mapped the genome",
    ),
    "culture": (
        "the novelist, an orchestra, the gallery, a film director, the singer, a playwright",
        "opened an exhibition, released an album, staged a comedy, read from a memoir",
    ),
}
_ANY_SUBJECTS = "a spokesperson, the group, a newcomer, the committee"
_ANY_DEEDS = "made an announcement, surprised everyone, changed plans, drew a crowd"
_WHEN = ("on Monday", "last week", "again", "this morning", "after a long wait", "in the spring")


def tagging_sample(rows: int = 2000, seed: int = 0) -> pd.DataFrame:
    """Cooking questions with the columns id, title, content (HTML) and tags (split by spaces)."""
    rng = random.Random(seed)
    names = list(_TAGS)
    weights = [1 / (rank + 3) for rank in range(len(names))]

    def mention(tag: str) -> str:
        return tag.replace("-", " ") if rng.random() < 0.25 else rng.choice(_TAGS[tag].split())

    posts = []
    for number in range(1, rows + 1):
        tags = list(dict.fromkeys(rng.choices(names, weights, k=rng.choice([1, 2, 2, 3]))))
        # Real askers leave some tags unexplained, and bring up things that they don't tag.
        topics = [tag for tag in tags if rng.random() < 0.9 for _ in range(rng.randint(1, 2))]
        topics += rng.choices(names, k=rng.random() < 0.3)
        rng.shuffle(topics)
        title = rng.choice(_TITLES).format(" and ".join(map(mention, tags[: rng.randint(1, 2)])))
        sentences = [rng.choice(_QUESTIONS).format(mention(tag)) for tag in topics]
        paragraphs = filter(None, [" ".join(sentences), rng.choice(_ASIDES)])
        content = "\n".join(f"<p>{paragraph}</p>" for paragraph in paragraphs)
        posts.append((number, title, content, " ".join(tags)))
    return pd.DataFrame(posts, columns=["id", "title", "content", "tags"])


def classification_sample(rows: int = 1500, seed: int = 0) -> pd.DataFrame:
    """News briefs with the columns text and label."""
    rng = random.Random(seed)
    names = list(_CLASSES)

    def phrase(label: str, part: int) -> str:
        # Some phrases say nothing and a few mislead, so that no model can be always right.
        anyone, other = (_ANY_SUBJECTS, _ANY_DEEDS), _CLASSES[rng.choice(names)]
        [phrases] = rng.choices([_CLASSES[label], anyone, other], [0.7, 0.2, 0.1])
        return rng.choice(phrases[part].split(", "))

    def sentence(label: str) -> str:
        return f"{phrase(label, 0).capitalize()} {phrase(label, 1)} {rng.choice(_WHEN)}."

    labels = [names[row % len(names)] for row in range(rows)]
    rng.shuffle(labels)
    texts = [" ".join(sentence(label) for _ in range(rng.randint(1, 4))) for label in labels]
    return pd.DataFrame({"text": texts, "label": labels})
