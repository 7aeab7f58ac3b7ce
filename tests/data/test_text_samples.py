import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.preprocessing import MultiLabelBinarizer

from rec_tag.data.documents.reader import read_documents
from rec_tag.data.read_options import ReadOptions
from rec_tag.data.text_samples import classification_sample, tagging_sample


@pytest.mark.parametrize("sample", [tagging_sample, classification_sample])
def test_a_sample_depends_on_its_seed_alone(sample):
    assert len(sample(20)) == 20
    assert sample(20).equals(sample(20))
    assert not sample(20).equals(sample(20, seed=1))


@pytest.mark.parametrize(("sample", "labels"), [(tagging_sample, 30), (classification_sample, 4)])
def test_a_sample_is_learnable_but_not_perfectly(sample, labels):
    documents = read_documents(sample(), ReadOptions(), multi_label=sample is tagging_sample)
    features = TfidfVectorizer().fit_transform(documents.joined())
    targets = MultiLabelBinarizer().fit_transform(documents.labels)
    best = Ridge().fit(features[500:], targets[500:]).predict(features[:500]).argmax(axis=1)
    assert targets.shape[1] == labels
    assert 0.8 < targets[range(500), best].mean() < 1
