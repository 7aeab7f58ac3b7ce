"""Every model in a process that has only TensorFlow: this version, and the one Serving has."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

import rec_tag
from rec_tag.cli.serving import IMAGE
from rec_tag.registry import entries, lookup
from rec_tag.testing import loader
from rec_tag.testing.planted import planted
from rec_tag.testing.serving import used_ops
from tests.click_files import write_mind
from tests.export.allowed_ops import TEXT_OPS
from tests.quick import quick_options

pytestmark = pytest.mark.slow

TEXTS = ["rocket and moon", "Soup, pasta &amp; <b>façade</b>"]
CORE_OPS = """
import tensorflow as tf
from tensorflow.core.framework.op_def_pb2 import OpList
from tensorflow.python.client import pywrap_tf_session as c
print(*(op.name for op in OpList.FromString(c.TF_GetBuffer(c.TF_GetAllOpList())).op))
"""


@pytest.fixture(scope="module")
def expected(tiny_bert, tmp_path_factory):
    """Each model's moved folder, which holds a request, and `predict`'s scores for it."""
    scratch, scores = tmp_path_factory.mktemp("models"), {}
    encoder = shutil.copytree(tiny_bert, scratch / "bert")
    news = [f"{id}\t\t\t{text}" for id, text in zip("AB", TEXTS, strict=True)]
    clicks = write_mind(scratch / "clicks", ["1\tU\t1\tA\tA B"], news)
    smaller = [
        "tagger:preset=fast,encoder=none",
        f"classifier:encoder={encoder}+compact",
        f"recommender:encoder={encoder}+static",
    ]
    for number, spec in enumerate([*(entry.name for entry in entries()), *smaller]):
        name, options = quick_options(spec, encoder)
        entry = lookup(name)
        with pytest.MonkeyPatch.context() as patch:
            if spec in smaller:  # So that they have the ops of large models.
                patch.setattr("rec_tag.export.half_precision.MIN_SIZE", 64)
                patch.setattr("rec_tag.ops.linear.MIN_CSR_OUTPUTS", 0)
            model = rec_tag.fit(name, planted(entry.task).train, verbose=False, **options)
            folder = model.save(scratch / "saved" / str(number)).rename(scratch / f"{name}{number}")
        if entry.task == "click":
            request = {"history": [TEXTS[:1]], "candidates": [TEXTS]}
            scores[folder] = model.predict(clicks)["scores"].tolist()
        elif entry.task == "tagging":
            request = {"text": TEXTS}
            scores[folder] = model.predict(TEXTS, top_k=5)["scores"].tolist()
        else:
            request, scores[folder] = {"text": TEXTS}, model.predict(TEXTS)["score"].tolist()
        (folder / "requests.json").write_text(json.dumps({"serving_default": request}))
    shutil.rmtree(encoder)
    return scores


@pytest.fixture(scope="module")
def servings_python(tmp_path_factory):
    folder, release = tmp_path_factory.mktemp("serving"), IMAGE.partition(":")[2]
    # That release of TensorFlow has no build for our Python.
    folder /= "environment"
    create = ["micromamba", "create", "-qy", "-c", "conda-forge", "-p", folder]
    subprocess.run([*create, "python=3.12", "pip"], check=True)
    packages = [f"{name}=={release[:-2]}.*" for name in ("tensorflow", "tensorflow-text")]
    subprocess.run([folder / "bin/pip", "install", "-q", "--no-compile", *packages], check=True)
    return folder / "bin/python"


def output_of(*command, home):
    settings = {"env": {"HOME": str(home)}, "cwd": home, "text": True, "check": True}
    return subprocess.run(command, stdout=subprocess.PIPE, **settings).stdout


@pytest.mark.parametrize("runtime", ["ours", "Serving's"])
def test_the_loader_gives_what_predict_gives(expected, runtime, request, tmp_path):
    python = sys.executable if runtime == "ours" else request.getfixturevalue("servings_python")
    lines = output_of(python, "-I", loader.__file__, *expected, home=tmp_path).splitlines()
    for (folder, scores), line in zip(expected.items(), lines, strict=True):
        outputs = json.loads(line)["serving_default"]
        found = outputs.get("scores") or np.max(outputs["probabilities"], axis=1)
        np.testing.assert_allclose(found, scores, 1e-4, 1e-4, err_msg=folder.name)


def test_serving_links_every_op(expected, servings_python, tmp_path):
    core = set(output_of(servings_python, "-c", CORE_OPS, home=tmp_path).split())
    used = set().union(*map(used_ops, expected))
    assert {op for op in used - core if not op.startswith("__inference")} <= TEXT_OPS
