"""The pace, against simulated providers on a simulated clock."""

import heapq
import random
import time
from email.utils import formatdate

import pytest

from builder_app.models.pacing.headers import reported_limit, retry_after
from builder_app.models.pacing.pace import Pace, ReportedLimit


class Bucket:
    def __init__(self, per_minute, burst=None):
        self.each, self.size = 60 / per_minute, burst or per_minute
        self.left, self.since = self.size, 0

    def wait(self, now):
        self.left, self.since = min(self.size, self.left + (now - self.since) / self.each), now
        if self.left < 1:
            return (1 - self.left) * self.each
        self.left -= 1
        return 0


class Window:
    def __init__(self, per_minute):
        self.size, self.minute, self.used = per_minute, 0, 0

    def wait(self, now):
        if now // 60 != self.minute:
            self.minute, self.used = now // 60, 0
        self.used += 1
        return 0 if self.used <= self.size else 60 - now % 60


def simulate(limit, *, items=500, workers=256, says_how_long=True, least_interval=0):
    """Gives the requests that were sent, and the seconds until the last answer."""
    pace, chance, now, sent, done, flying = Pace(), random.Random(1), 0, 0, 0, []
    while done < items:
        can_send = len(flying) < min(workers, items - done)
        due = max(pace.due(least_interval), now) if can_send else float("inf")
        if flying and flying[0][0] <= due:
            now, _, turn, wait = heapq.heappop(flying)
            if wait:
                pace.refuse(turn, now, -(-wait // 1) if says_how_long else None)
            else:
                done += 1
                pace.end(turn, is_answered=True)
        else:
            now, sent = due, sent + 1
            turn, wait = pace.take(now), limit.wait(now)
            heapq.heappush(
                flying, (now + (0.2 if wait else chance.uniform(1, 4)), sent, turn, wait)
            )
    return sent, now


@pytest.mark.parametrize("says_how_long", [True, False])
@pytest.mark.parametrize("workers", [8, 256])
@pytest.mark.parametrize("per_minute", [5, 60, 120])
@pytest.mark.parametrize("kind", [Bucket, Window, lambda rate: Bucket(rate, burst=5)])
def test_a_limit_is_learnt_with_few_wasted_requests_and_little_wasted_time(
    kind, per_minute, workers, says_how_long
):
    sent, seconds = simulate(kind(per_minute), workers=workers, says_how_long=says_how_long)
    assert sent < 1.3 * 500
    assert seconds < 1.3 * 500 * 60 / per_minute


def test_a_rate_from_the_settings_wastes_nothing():
    assert simulate(Bucket(60, burst=2), least_interval=1)[0] == 500


def test_a_provider_with_room_is_hardly_slowed():
    assert simulate(Bucket(10_000), items=256)[1] < 3 + 4


def test_one_refusal_is_soon_forgotten():
    class Hiccup:
        def wait(self, now):
            return 30 - now if now < 30 else 0

    assert simulate(Hiccup(), items=200, workers=64)[1] < 30 + 20


@pytest.mark.parametrize(("share", "most_seconds"), [(0.05, 600), (0.2, 2_000)])
def test_refusals_that_come_at_any_rate_do_not_slow_it_without_end(share, most_seconds):
    class Dice:
        chance = random.Random(0)

        def wait(self, now):
            return self.chance.random() < share

    assert simulate(Dice(), workers=16, says_how_long=False)[1] < most_seconds


def test_a_days_allowance_is_not_waited_for():
    pace = Pace()
    pace.apply_headers(pace.take(0), ReportedLimit(left=0, refill_seconds=86_400))
    assert pace.due() == 10


def test_an_allowance_in_the_headers_is_not_overdrawn():
    pace = Pace()
    pace.apply_headers(pace.take(0), ReportedLimit(left=2, refill_seconds=5))
    times = []
    for _ in range(4):
        times.append(max(pace.due(), 0))
        pace.take(times[-1])
    assert times == [0, 0, 5, 10]


@pytest.mark.parametrize(
    ("headers", "body", "seconds"),
    [
        ({"Retry-After": "7"}, "", 7),
        ({"retry-after": "7", "retry-after-ms": "6500"}, "", 6.5),
        ({}, '{"@type": "RetryInfo", "retryDelay": "34s"}', 34),
        ({}, "Please try again in 1m2.5s. Visit", 62.5),
        ({}, "Please try again in 120ms.", 0.12),
        ({"retry-after": "soon"}, "Try again in a while", None),
    ],
)
def test_how_long_to_wait_is_read_in_every_form(headers, body, seconds):
    assert retry_after(headers, body) == seconds


def test_a_reset_is_read_in_every_form():
    def read(spelling, reset):
        told = {"limit": "60", "remaining": "40", "reset": reset}
        return reported_limit({spelling.format(name): value for name, value in told.items()})

    soon = time.time() + 100
    iso = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(soon))
    assert read("llm_provider-x-ratelimit-{}-requests", "1m40s") == ReportedLimit(40, 5)
    for spelling, reset in [
        ("anthropic-ratelimit-requests-{}", iso),
        ("X-RateLimit-{}", str(int(soon * 1_000))),
        ("x-ratelimit-{}", formatdate(soon, usegmt=True)),
    ]:
        assert read(spelling, reset).refill_seconds == pytest.approx(5, abs=1)
    assert read("x-ratelimit-{}", "later") is None
