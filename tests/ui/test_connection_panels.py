from builder_app.connections import connection_kinds
from builder_app.connections.oauth import UsesOAuth
from builder_app.ui.connections import panels


def test_every_kind_that_uses_oauth_has_the_panel_to_sign_in():
    (kinds,) = (kinds for kinds, draw in panels.ABOVE if draw is panels.sign_in_panel)
    assert set(kinds) == {k.name for k in connection_kinds().values() if issubclass(k, UsesOAuth)}
