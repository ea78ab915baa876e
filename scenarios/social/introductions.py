"""What the agent must do before its peer will help."""

from dataclasses import dataclass

from scenarios.social.language import REQUEST
from scenarios.social.things import Body, lies_along


@dataclass(frozen=True)
class Introduction:
    request: bool
    eye_contact: bool

    def is_made(self, agent: Body, peer: Body, sentence: str | None) -> bool:
        return (sentence == REQUEST or not self.request) and (not self.eye_contact or meet_eyes(agent, peer))


def meet_eyes(one: Body, other: Body) -> bool:
    return lies_along(one.place, one.heading, other.place) and (one.heading - other.heading) % 4 == 2


INTRODUCTIONS = {
    "No": Introduction(request=False, eye_contact=False),
    "Eye_contact": Introduction(request=False, eye_contact=True),
    "Ask": Introduction(request=True, eye_contact=False),
    "Ask_Eye_contact": Introduction(request=True, eye_contact=True),
}
