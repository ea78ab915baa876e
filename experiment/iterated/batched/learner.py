"""From a batched game's script to its talk, its task and its learner."""

from analysis.core.errors import InputError
from experiment.iterated.language import encoder_maker, part_maker
from experiment.iterated.settings import Settings
from learners.batched.pair import BatchedLearner, BatchedTask, Feedback
from learners.core.heads import ActionFormat
from learners.core.randomness import seeded
from learners.language import encoders
from learners.language.parts import Sizes
from scenarios.batched.game import END, BatchedGame
from scenarios.batched.script import Script
from scenarios.talk import DialogueTurn, Talk

_LESSON_SCENES = 256


def describe_game(game: BatchedGame, script: Script, repeats: int) -> tuple[Talk, BatchedTask]:
    """What a lineage knows of the game, and what a learner does."""
    moves, roles, vocabulary = script.moves, script.roles, max(move.vocabulary for move in script.moves)
    entries, features = [vocabulary, *game.answers], encoders.FEATURES if game.has_pixels else game.features
    speakers, answers = [move.role for move in script.messages], range(1, len(entries))
    talk = Talk(
        kinds=game.kinds,
        sizes=[entries] * len(roles),
        factored=frozenset(),
        symbols={roles.index(role): [0] for role in speakers},
        answers={1: list(answers)} if script.is_one_shot and not game.candidates else {},
        steps=game.length * len(script.word),
        silence=END if game.variable_length else None,
        chance=None,
        distractors=(game.candidates or 1) - 1,
    )
    return talk, BatchedTask(
        agents=len(roles),
        observation_size=features * (1 + game.line_up) // repeats + vocabulary,
        actions=ActionFormat.choice(entries),
        horizon=sum(game.length if move.to else 1 for move in moves),
        symbols=(0,),
        answers=tuple(answers),
        sizes=Sizes(features, vocabulary, game.length),
        moves=moves,
        roles=roles,
        word=script.word,
        has_end=game.variable_length,
        speech_cost=game.speech_cost,
    )


def describe_turns(game: BatchedGame, script: Script) -> list[DialogueTurn]:
    """The messages of a dialogue. A game with only one is none."""
    return [
        DialogueTurn(
            move.role, str(move.to), move.knows_meaning, move.context, [move.vocabulary] * game.length
        )
        for move in script.messages
        if len(script.messages) > 1
    ]


def make_learner(settings: Settings, game: BatchedGame, task: BatchedTask, script: Script) -> BatchedLearner:
    """Refuses a feedback or a listener that cannot work in the game of this `script`."""
    aids, network = settings.pointing, settings.network
    feedback = Feedback(bool(aids.belief_loss), bool(aids.belief_credit), network.feedback == "gumbel")
    learner = BatchedLearner(
        task,
        settings.ppo,
        settings.speech,
        settings.exchange,
        feedback,
        part_maker("speaker", network),
        part_maker("listener", network),
        network.width,
        # Enough to show nearly every kind that is taught.
        lesson_scenes=max(_LESSON_SCENES, 4 * (settings.lineage.taught_kinds or 0)),
        episodes=settings.world.worlds // settings.members.population,
        make_encoder=encoder_maker(settings, game.referents) if game.has_pixels else None,
    )
    answers, is_told = (
        [move for move in script.moves if not move.to],
        feedback.belief_loss or feedback.belief_credit,
    )
    if feedback.gumbel and settings.ppo.epochs > 1:
        raise InputError("--epochs above 1 needs another --feedback: gumbel learns from each episode once.")
    if is_told and not all(move.has_answer for move in answers):
        raise InputError(
            "This --feedback needs the right answer. Give every choose an answer, or use reward."
        )
    if is_told and not script.shares_reward:
        raise InputError("This --feedback would ignore that each role has a reward of its own. Use reward.")
    if feedback.gumbel and task.has_end and any(len(move.heard) > 1 for move in answers):
        raise InputError(
            "With --feedback gumbel, a choice after several messages needs --no-variable-length."
        )
    with seeded(0):
        pair = learner.make_policy()
    for move in answers:
        if move.heard and pair.part(move).sees_candidates and (not move.picks or task.context(move)):
            raise InputError(
                "This listener scores candidates, so it needs a game in which it picks one, and sees nothing "
                "else. Give --task discriminate, or take `candidates` out of its forward."
            )
    return learner
