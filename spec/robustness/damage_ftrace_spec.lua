require "spec.support.damage_trials" "ftrace"
