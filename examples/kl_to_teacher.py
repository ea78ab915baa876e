"""A KL penalty that keeps each pupil's speech near its teacher's while it plays.

glossogeny iterated --scenario signalling --losses examples.kl_to_teacher:kl_to_teacher --losses-args weight=2
"""


def kl_to_teacher(interaction, weight=1.0):
    if interaction.teacher_logits is None:  # the first generation has no teacher
        return None
    teacher, pupil = interaction.teacher_logits.log_softmax(-1), interaction.logits.log_softmax(-1)
    divergence = (teacher.exp() * (teacher - pupil)).sum(-1)  # [episodes, length]
    return weight * (divergence * interaction.spoken).sum(1).mean()
