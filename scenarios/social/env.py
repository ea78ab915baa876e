"""A social world as a Gymnasium environment."""

import string
from random import Random
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from scenarios.core.checks import check_choice
from scenarios.core.errors import WorldError
from scenarios.social import trees
from scenarios.social.collaboration import COLLABORATIONS
from scenarios.social.drawing import draw_room, write_view
from scenarios.social.information import InformationSeeking
from scenarios.social.language import TEMPLATES, WORDS, Move
from scenarios.social.room import Rules, Unfit
from scenarios.social.scene import Parameters, Scene
from scenarios.social.stealing import AppleStealing
from scenarios.social.things import IDLED, POINTED, Kind
from scenarios.social.view import CHANNELS, SIDE, Viewer

_OPENING, _SILENCE, _SPEAKER = "Conversation:", "NA", "Caretaker:"
_LATENESS = 0.1  # of the reward, lost by the time limit
_DRAWS = 2000  # of a layout, after which the room must be too small for it

Observation = dict[str, Any]


class SocialEnv(gymnasium.Env):
    """Each episode draws its parameters from the `tree`. `arguments` are the fields of `Rules`.

    An action is a move, whether to speak, a template and a word. Two reset options hold for that episode
    and all later ones: `pinned` fixes some of the parameters, and `end_when_lost` cuts a hopeless one short.
    """

    metadata = {"render_modes": ["rgb_array", "ansi"], "render_fps": 4}  # noqa: RUF012
    scene: Scene

    def __init__(self, tree: trees.Tree, render_mode: str | None = None, **arguments: Any) -> None:
        check_choice("render_mode", render_mode, (None, *self.metadata["render_modes"]))
        self.tree, self.render_mode, self.rules = tree, render_mode, Rules(**arguments)
        self._options: dict[str, Any] = {"pinned": {}, "end_when_lost": False}
        self.action_space = spaces.MultiDiscrete([len(Move), 2, len(TEMPLATES), len(WORDS)])
        text = spaces.Text(20 * (self.rules.max_steps + 1), charset=string.ascii_letters + ": \n")
        image = spaces.Box(0, 255, (SIDE, SIDE, CHANNELS + 2 * (not self.rules.egocentric)), np.uint8)
        self.observation_space = spaces.Dict({"image": image, "utterance": text, "utterance_history": text})

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Observation, dict]:
        super().reset(seed=seed)
        self._options |= options or {}
        random = Random(self.np_random.random())  # many times faster than NumPy's, at single draws
        self.scene = self._draw_scene(trees.sample(self.tree, random, self._options["pinned"]), random)
        self.viewer, self._history = Viewer(self.scene.room), _OPENING
        self.transcript: list[str] = []  # both sides of the dialogue, for people to read
        return self._observe(_OPENING, success=False)

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict]:
        move, speaks, template, word = np.asarray(action).tolist()
        scene, rules, room = self.scene, self.rules, self.scene.room
        sentence = f"{TEMPLATES[template]} {WORDS[word]}" if speaks else None
        scene.step(move, sentence)
        utterance = _SILENCE
        if sentence:
            self.transcript.append(f"Agent: {sentence}")
        if scene.said:
            self.transcript.append(line := f"{_SPEAKER} {scene.said}")
            utterance, self._history = f"{utterance}\n{line}", f"{self._history}\n{line}"
        success = room.agent.has_eaten and scene.is_earned()
        pay = 1.0 if rules.flat_reward else 1 - _LATENESS * room.steps / rules.max_steps
        gives_up = move == Move.DONE or (self._options["end_when_lost"] and scene.is_lost())
        terminated = room.agent.has_eaten or gives_up
        observation, info = self._observe(utterance, success)
        truncated = not terminated and room.steps >= rules.max_steps
        return observation, success * pay - rules.step_cost, terminated, truncated, info

    def render(self) -> Any:
        if self.render_mode == "ansi":
            return self.view_as_text()
        return draw_room(self.scene.room, self.viewer, self.transcript) if self.render_mode else None

    def view_as_text(self) -> str:
        return write_view(self.viewer.look(self.scene.room.agent), self.scene.room, self.transcript)

    def _draw_scene(self, parameters: Parameters, random: Random) -> Scene:
        kinds = {"Information_seeking": InformationSeeking, "AppleStealing": AppleStealing}
        kind = kinds.get(parameters["Env_type"]) or COLLABORATIONS[parameters["Problem"]]
        for _ in range(_DRAWS):
            try:
                return kind(parameters, self.rules, random)
            except Unfit:
                continue
        problem = parameters.get("Problem", parameters["Env_type"])
        raise WorldError(f"{problem} does not fit in a room of size {self.rules.size}. Use a larger size.")

    def _observe(self, utterance: str, success: bool) -> tuple[Observation, dict]:
        scene, room = self.scene, self.scene.room
        image, action = self.viewer.look(room.agent), room.peer.last_action if room.peer else IDLED
        if room.peer and action == POINTED:
            action += ((room.peer.pointing or 0) - room.agent.heading + 2) % 4
        info = {
            "success": success,
            "parameters": dict(scene.parameters),
            "peer_action": action,
            "peer_utterance": scene.said or "",
            "introduced": room.peer is not None and scene.introduced,
            "sees_peer": Kind.PEER in image[..., 0].tobytes(),
        }
        return {"image": image, "utterance": utterance, "utterance_history": self._history}, info
