require "spec.support.damage_trials" "stacks"
