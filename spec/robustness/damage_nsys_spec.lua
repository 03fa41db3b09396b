require "spec.support.damage_trials" "nsys"
