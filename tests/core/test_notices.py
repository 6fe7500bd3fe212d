"""What the user is told while data is only looked at."""

from threading import Thread

from nercrf.core import errors


def test_a_silent_look_at_data_keeps_the_notices_of_other_threads(notices):
    with errors.without_notices():
        errors.notices.warning("silenced")
        other = Thread(target=errors.notices.warning, args=["from another thread"])
        other.start()
        other.join()
    errors.notices.warning("afterwards")
    assert notices.messages == ["from another thread", "afterwards"]
