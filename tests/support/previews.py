"""Starts a preview and a tried email, for the tests that walk every route of the console."""

from replydesk_admin.operate import previews
from replydesk_admin.operate.settings_changes import SettingEdit


def preview_ids(services):
    preview = previews.start_preview(services, [SettingEdit("signature", "Yours")], "sam")
    tried = previews.try_email(services, "sam", sender="a@b.example", to="", subject="", text="Hello?", is_admin=True)
    return {"preview_id": preview.preview_id, "try_id": tried.preview_id}
