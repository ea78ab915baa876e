"""The switch riddle (after Foerster et al., 2016), learnt by gradients through the channel.

Each day a random prisoner visits a room with a lamp, sees how the last visitor left it, and sets it anew.
A visitor may announce that all have now been there. The first announcement frees them if true, and else not.
The lamp is the only channel. A visitor knows the day, and whether it has been in the room before.

glossogeny iterated --scenario examples.switch_riddle:SwitchRiddle --feedback gumbel --generations 1

With gumbel, each visitor is told afterwards whether it was the last to arrive, and that loss reaches those
who set the lamp on earlier days. Without it, they learn from the reward alone.
"""

import numpy as np

from scenarios.batched import BatchedGame

PRISONERS = ["Ann", "Ben", "Cat"]
DAYS = 4 * len(PRISONERS) - 6


class SwitchRiddle(BatchedGame):
    attributes = dict.fromkeys([f"day {day}" for day in range(1, DAYS + 1)], PRISONERS)  # who visits when
    vocabulary = 2
    message_length = 1

    def play(self, meanings, agents, rng):
        # A role is the visitor of one day, whoever that is.
        visitors = [agents[day] for day in self.attributes]
        is_new = ~np.tril(meanings[:, :, None] == meanings[:, None, :], -1).any(2)  # [episodes, days]
        all_came = is_new.cumsum(1) == len(PRISONERS)
        reward = np.zeros(len(meanings))
        for day, visitor in enumerate(visitors):
            visitor.see(is_new[:, day].astype(int), ["been before", "new"])
            if day + 1 >= len(PRISONERS):
                is_last = (is_new & all_came)[:, [day]].astype(int)
                announces = visitor.choose(["wait", "announce"], answer=is_last)[:, 0] == 1
                reward = np.where(announces & (reward == 0), 2.0 * all_came[:, day] - 1, reward)
            if day + 1 < DAYS:
                visitor.say(to=visitors[day + 1])
        # A success is the best that could be done: freedom if all came, and otherwise silence.
        return reward, reward == all_came[:, -1]
