require "spec.support.damage_trials" "utrace"
