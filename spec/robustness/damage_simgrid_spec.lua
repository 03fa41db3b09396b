require "spec.support.damage_trials" "simgrid"
