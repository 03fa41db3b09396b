require "spec.support.damage_trials" "htrace"
