-- Chooses the target that FUZZ_TARGET names, and writes its seeds into FUZZ_FOLDER/corpus.
package.path = "./?.lua;" .. package.path
local lutra = require "lutra"

local name, folder = assert(os.getenv "FUZZ_TARGET"), assert(os.getenv "FUZZ_FOLDER")
local target = require("spec.fuzz.parsers")[name]
  or require("spec.fuzz.binary")[name]
  or require("spec.fuzz.structured")[name]
  or require("spec.fuzz.ctf")[name]
  or require("spec.fuzz.symbols")[name]
  or require("spec.fuzz.formats")[name]
assert(target, "no target " .. name)

lutra.save_all(folder .. "/corpus", function(save)
  for index, seed in ipairs(target.seeds()) do
    save("seed-" .. index, seed)
  end
end)

rawset(_G, "FUZZ", function(input)
  target.try(input, folder)
end)
