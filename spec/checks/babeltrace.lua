-- Every event of a CTF folder beside babeltrace2's text of it. `scripts/dev check readers` installs that. Real
-- traces are compared too, if they are there.
local ctf = require "spec.support.ctf"
local host = require "spec.support.host"
local lutra = require "lutra"

-- Takes away what babeltrace 2.0 is known to spell otherwise, or wrongly: it gives six digits of a float, and
-- several labels with no braces and in no order.
local function comparable(line)
  return (
    line
      :gsub("= (%-?%d+%.%d+)", function(float)
        return ("= %g"):format(tonumber(float))
      end)
      :gsub('%( {? ?(\\"[^:]*\\", \\"[^:}]*\\") ?}? :', function(list)
        local labels = {}
        for label in list:gmatch '\\"(.-)\\"' do
          labels[#labels + 1] = label
        end
        table.sort(labels)
        return "( " .. table.concat(labels, ", ") .. " :"
      end)
  )
end

-- For an empty string, it may give the text that an earlier event had there.
local function is_same(ours, theirs)
  local pattern = comparable(ours):gsub("%p", "%%%0"):gsub('%%= %%\\%%"%%\\%%"', '= \\".-\\"')
  return ours == theirs or comparable(theirs):find("^" .. pattern .. "$") ~= nil
end

local function compare(folder)
  local text = host.folder() .. "/text"
  local command = "babeltrace2 --clock-seconds --no-delta %s > %s"
  assert.equal(0, host.shell(command:format(host.quote(folder), host.quote(text))).status)
  local ours, theirs = ctf.lines(lutra.open(folder)), ctf.lines(lutra.open(text))
  assert.is_true(#ours > 0)
  assert.equal(#theirs, #ours)
  for index, line in ipairs(ours) do
    if line ~= theirs[index] and not is_same(line, theirs[index]) then
      assert.equal(theirs[index], line)
    end
  end
end

describe("babeltrace2 #warns", function()
  for _, name in ipairs { "types_1", "variant_1" } do
    it("finds the same events in " .. name, function()
      compare(host.sample("ctf/" .. name))
    end)
  end

  it("spells every character, base and nested type alike", function()
    local members = "string s; integer { size = 16; align = 8; signed = true; base = 16; } x; "
      .. "integer { size = 8; align = 8; base = 8; } o; integer { size = 8; align = 8; base = 2; } b; "
      .. "struct { u8 a[2][2]; struct { } none; } inner;"
    local events = {}
    for code = 1, 127 do
      events[code] =
        ctf.event(0, code, 7, "zi2BBI4", "a" .. string.char(code), -code, code, code, code)
    end
    compare(ctf.folder { metadata = ctf.metadata { { "all", members } }, s = ctf.packet(events) })
  end)

  local corpus = host.shared "ctf/corpus"
  for _, name in ipairs(corpus and host.list(corpus) or {}) do
    local is_version_2 = host.exists(corpus .. "/" .. name:gsub("%.ctf%.tar", ".txt"))
    if name:find "%.ctf%.tar" and not is_version_2 then
      it("finds the same events in " .. name, function()
        compare(ctf.unpacked(corpus .. "/" .. name))
      end)
    end
  end
end)
