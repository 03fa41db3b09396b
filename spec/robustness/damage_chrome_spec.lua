require "spec.support.damage_trials" "chrome"
