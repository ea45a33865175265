import pytest
from transformers import AutoTokenizer

from splatscout_ros.errors import BadInputError
from splatscout_ros.models.loading import load_pretrained


@pytest.fixture
def config_only(tmp_path):
    """What the cache holds of a model once its type has been asked for."""
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    return tmp_path


def test_a_tokenizer_without_its_files_is_refused(config_only):
    with pytest.raises(BadInputError, match="tokenizer's files are missing"):
        load_pretrained(AutoTokenizer, str(config_only))


def test_a_tokenizer_that_the_cache_lacks_is_downloaded(config_only):
    class Hub:
        @staticmethod
        def from_pretrained(name, local_files_only=False):
            if not local_files_only:
                (config_only / "vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nmug\n")
            return AutoTokenizer.from_pretrained(config_only)

    assert load_pretrained(Hub, "maker/model").tokenize("mug") == ["mug"]
