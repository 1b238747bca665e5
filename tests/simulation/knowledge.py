"""Simulates a help site that changes and is synced while emails are being answered.

The check is that each reply uses a release that was live between the email's arrival and the reply.
"""

import re

from replydesk_admin.operate.sources import request_sync
from tests.support.sites import article

_DAYS = (9, 5)


class Knowledge:
    """Builds one release in advance for each version of the help site's page about refunds.

    A sync during a schedule then finds its release already built, as it would after a rollback.
    """

    def __init__(self, site, kb, stack):
        self._site, self.releases, self.days = site, {}, {}
        (kb / "billing/refunds.md").unlink()
        with (kb / "replydesk.toml").open("a") as settings:
            settings.write(f'[sources.help]\nkind = "site"\nurl = "{site.url}/"\ndepartment = "billing"\n')
        for days in _DAYS:
            self.say(days)
            stack.lambdas.invoke("publish", {}) if self.releases else stack.publish_folder(kb, force=True)
            release = stack.services.releases.live()
            # Load the release's lazy parts now, because this stack will be closed before the schedules use them.
            assert release.library
            assert release.settings
            assert release.folder("index")
            self.releases[release.name], self.days[release.name] = release, days

    def say(self, days):
        self.said = days
        self._site.pages["/"] = article("Refunds", f"A refund can take as long as {days} business days.")


class KnowledgeMixin:
    """The steps of `People` that change the live release."""

    def publish(self):
        release = self.rng.choice(list(self.knowledge.releases))

        def make_live():
            for _ in range(10):  # Another publish may get there first.
                if self.services.releases.replace(self.services.flags.live_release(), release, self.world.clock()):
                    return

        self._operate("publish", make_live)

    def sync(self):
        self.knowledge.say(next(days for days in _DAYS if days != self.knowledge.said))
        self._operate("sync", lambda: request_sync(self.services))


def violations(world, people, replies):
    days = people.knowledge.days
    changes = [(0, _DAYS[-1]), *((write.at, days[write.after["release"]["S"]]) for write in world.writes_to("control"))]
    came = {email.email_id: email.at for email in people.emails}
    for reply in replies:
        then = [live for at, live in changes if at < came[reply.about]][-1]
        lately = {then, *(live for at, live in changes if came[reply.about] <= at <= reply.at)}
        if len(lately) > 1:
            world.record_situation(f"a {'sync' if people.activities['sync'] else 'release'} goes live during a run")
        for said in re.findall(r"(\d) business days", reply.text):
            if int(said) not in lately:
                yield f"{world.names[reply.about]} was told {said} days, which no release of its time says"
    if (
        len(people.activities["sync"]) == 1
        and not people.activities["publish"]
        and changes[-1][1] != people.knowledge.said
    ):
        yield "the site was synced, and the live release does not say what it does"
