"""What a paper's methods say of a single agent, from the settings that its run really used."""

from analysis.report.tables import counted, listed, setting_texts
from analysis.runs.agent_files import BASELINES, OWN_TEST
from analysis.runs.agent_run import AgentRun

# The settings that say what the network is, in one command or another.
_NETWORK = ("model", "weights", "network", "memory", "heads")
_SCRIPTED = {
    "random": "a random policy",
    "bot": "BabyAI's bot",
    "solver": "a solver",
    "blind": "a blind solver",
}


def agent_described(run: AgentRun) -> list[str]:
    """Sentences on the agent's environment, network, training and scoring."""
    settings, texts, score = run.settings, setting_texts(run.settings), run.final.loc[OWN_TEST]
    arguments = f", with {texts['env_args']}" if settings.get("env_args") else ""
    envs = listed(run.rounds["env"].unique().tolist())
    sentences = [f"One agent trained in {envs}{arguments}, for {score['step']:,.0f} frames."]
    reads_text = settings.get("text") or "raw_state" in settings or settings.get("dialogue", "none") != "none"
    names = [*_NETWORK, *["text_encoder"] * bool(reads_text)]
    if network := [f"{name} = {texts[name]}" for name in names if settings.get(name)]:
        sentences.append(f"Its network's settings were {listed(network)}.")
    if settings.get("frames") and settings.get("model") != "drrn":  # which learns by replay
        optimiser = {"adam": "Adam", "rmsprop": "RMSProp"}.get(settings.get("optimiser", "adam"))
        sentences += [
            f"It learnt by {str(settings.get('algorithm', 'ppo')).upper()}, with {optimiser} at a rate of "
            f"{settings.get('learning_rate')} ({settings.get('rate_schedule', 'constant')} schedule) and a "
            f"discount of {settings.get('discount')}.",
            f"Each update took {counted(settings.get('epochs', 1), 'epoch')} on "
            f"{settings.get('rollout_steps')} steps of {settings.get('worlds')} worlds.",
        ]
    if bonuses := settings.get("bonuses"):
        sentences.append(f"Its exploration bonuses were {listed(bonuses)}.")
    scripted = listed([_SCRIPTED[name] for name in BASELINES if name in run.baselines.index])
    sentences.append(
        f"The last weights were scored with sampled actions, on {score['episodes']:,.0f} fixed episodes, "
        f"beside {scripted}."
    )
    if tests := run.final.index.drop(OWN_TEST).tolist():
        sentences.append(f"They were also scored on {listed(tests)}.")
    return sentences
