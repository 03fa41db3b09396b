require "spec.support.damage_trials" "ascend-ranks"
