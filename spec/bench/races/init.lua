for name in ("text growth operations binary profilers outputs"):gmatch "%S+" do
  require("spec.bench.races." .. name)
end

return require "spec.bench.races.list"
