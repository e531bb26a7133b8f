from runback.server.replies import model_text


def test_what_cannot_be_seen_is_escaped_and_letters_are_not():
    assert model_text({"\ufeffid": "挠度\xa01\u200b"}) == r'{"\ufeffid":"挠度\u00a01\u200b"}'
