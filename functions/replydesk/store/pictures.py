"""The pictures that a model is shown. They lie beside their email's dossiers, and are erased and expire with them."""

from replydesk.domain.dossier import Dossier, Turn
from replydesk.domain.enclosures import MAX_PICTURES, TOO_MANY_PICTURES, Enclosure, Picture, pictures_in
from replydesk.domain.message import Email
from replydesk.store.bucket import Bucket


def keep_pictures(email_id: str, email: Email, bucket: Bucket) -> None:
    for picture in pictures_in(email.enclosures):
        bucket.write(_key(email_id, picture), picture.data)


def fetch_pictures(dossier: Dossier, bucket: Bucket) -> Dossier:
    """Fills in those of the unanswered emails. If together they have too many, the newest come first."""
    room, turns = MAX_PICTURES, list[Turn]()
    for turn in reversed(dossier.unanswered):
        enclosures = []
        for enclosure in turn.enclosures:
            fits = len(enclosure.pictures) <= room
            enclosures.append(_fetched(turn, enclosure, bucket) if fits else enclosure.passed_over(TOO_MANY_PICTURES))
            room -= len(enclosures[-1].pictures)
        turns.insert(0, turn.model_copy(update={"enclosures": tuple(enclosures)}))
    return dossier.model_copy(update={"unanswered": tuple(turns)})


def _fetched(turn: Turn, enclosure: Enclosure, bucket: Bucket) -> Enclosure:
    pictures = [each.model_copy(update={"data": bucket.read(_key(turn.email_id, each))}) for each in enclosure.pictures]
    return enclosure.model_copy(update={"pictures": tuple(pictures)})


def _key(email_id: str, picture: Picture) -> str:
    return f"dossiers/{email_id}/{picture.name}"
