import pytest
from pydantic import ValidationError

from bench import ModelCard

LINK_FIELDS = ["paper_url", "code_url"]


@pytest.mark.parametrize("field", LINK_FIELDS)
@pytest.mark.parametrize(
    "url",
    [
        "http://example.org",
        "HTTPS://example.org:8443/forum?id=a&b=%20#c",
        "https://example.org/10.1016/0013-4694(75)90056-5",
    ],
)
def test_link_is_stored_unchanged(field, url):
    card = ModelCard(name="model", **{field: url})
    assert getattr(ModelCard.model_validate_json(card.model_dump_json()), field) == url


@pytest.mark.parametrize("field", LINK_FIELDS)
@pytest.mark.parametrize(
    "url",
    [
        "javascript:alert(1)//https://example.org",
        "data:text/html,text",
        "ftp://example.org",
        "//example.org",
        "example.org/paper",
        "https:example.org",
        "https://",
        "https://example.org:port",
        "https://user:token@example.org",
        'https://example.org/"><b>',
        "https://example.org/a b",
        "https://example.org/a\nb",
        "",
    ],
)
def test_invalid_link_is_rejected(field, url):
    with pytest.raises(ValidationError, match=rf"(?s){field}.*http:// or https://"):
        ModelCard(name="model", **{field: url})


def test_links_and_description_do_not_identify_the_model():
    stored = ModelCard(name="model", description="Old.", size=0)
    links = dict.fromkeys(LINK_FIELDS, "https://example.org")
    current = ModelCard(name="model", description="New.", size=0, **links)
    assert stored.describes_same_model(current)
    assert current.describes_same_model(stored)
    assert not stored.describes_same_model(current.model_copy(update={"size": 1}))
