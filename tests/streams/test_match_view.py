from itertools import permutations

from tests.support.matches import build_sheet
from touchline.operators.event_operator import Withdrawn
from touchline.operators.results import Pass
from touchline.operators.settings import Settings
from touchline.streams.match_view import MatchView
from touchline.streams.wire.results import MatchStatus, ResultVersion

LIVE = MatchStatus(build_sheet(), Settings(), "live")


def build_pass(key, rating):
    return Pass(key=key, event_id=key, period=1, kick_s=0, team=None, player_id=None, rating=rating)


def test_newest_owner_results_win_in_any_order():
    published = [
        (ResultVersion(1, 5, 1, 0), build_pass("only the old owner's", "ok")),
        (ResultVersion(1, 5, 99, 0), build_pass("revised", "bad")),
        (ResultVersion(1, 9, 1, 0), build_pass("revised", "good")),
        (ResultVersion(1, 9, 2, 0), build_pass("withdrawn", "ok")),
        (ResultVersion(1, 9, 3, 0), LIVE),
        (ResultVersion(1, 9, 4, 0), Withdrawn("pass", "withdrawn")),
    ]
    for order in permutations(published):
        view = MatchView()
        for version, result in order:
            view.apply(version, result)
        assert view.passes == [build_pass("revised", "good")]
