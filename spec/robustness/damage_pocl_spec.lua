require "spec.support.damage_trials" "pocl"
