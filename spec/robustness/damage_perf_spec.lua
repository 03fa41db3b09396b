-- Cuts recordings and changes their bytes, at seeded places. lutra must read each, or refuse it with a message.
local host = require "spec.support.host"
local perf = require "spec.support.perf"
local target = require("spec.fuzz.formats").perf

local TRIALS = tonumber(os.getenv "LUTRA_SEEDS") or os.getenv "LUTRA_THOROUGH" and 20 or 10
local WORDS = { 0, -1, 1, math.mininteger, math.maxinteger, 1 << 32 }

local function damaged(bytes)
  local at, choice = math.random(#bytes), math.random(4)
  if choice == 1 then
    return bytes:sub(1, at)
  end
  local new = string.char(math.random(0, 255))
  if choice > 2 then
    new, at = perf.words { WORDS[math.random(#WORDS)] }, at // 4 * 4 + 1
  end
  return bytes:sub(1, at - 1) .. new .. bytes:sub(at + #new)
end

for number, whole in ipairs(perf.assorted()) do
  it(("damage to perf.data number %d is read or refused #warns"):format(number), function()
    local folder = host.folder()
    for trial = 1, TRIALS do
      math.randomseed(trial)
      local is_sound, problem = pcall(target.try, damaged(whole), folder)
      assert(is_sound, ("trial %d: %s"):format(trial, problem))
    end
  end)
end
