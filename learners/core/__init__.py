"""What all learners share: rollouts, advantages, PPO and the optimiser."""
