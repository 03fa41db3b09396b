require "spec.support.damage_trials" "paje"
