-- spec/public.txt lists what users may rely on. A name may be added to it, and never taken out.
local host = require "spec.support.host"

local function names_in(text)
  local names = {}
  for heading, list in text:gmatch "([^:\n]+):([^\n]*)" do
    names[heading] = true
    for name in list:gmatch "%S+" do
      names[heading .. ": " .. name] = true
    end
  end
  return names
end

local function missing(wanted, present)
  local names = {}
  for name in pairs(wanted) do
    names[#names + 1] = not present[name] and name or nil
  end
  table.sort(names)
  return names
end

describe("the public commands, flags, functions, tables and columns", function()
  local promised = names_in(host.read(host.root .. "/spec/public.txt"))
  local present = names_in(host.shell("lutra spec/support/public.lua", host.root).out)

  it("are all still there", function()
    assert.is_true(promised["command top: --by"])
    assert.same({}, missing(promised, present))
  end)

  it("are all listed", function()
    assert.same({}, missing(present, promised))
  end)
end)
