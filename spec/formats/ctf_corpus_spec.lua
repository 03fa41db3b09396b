-- Real CTF folders, which are not part of the project. The values come from babeltrace 2.1.
local ctf = require "spec.support.ctf"
local data = require "spec.support.data"
local dkjson = require "dkjson"
local host = require "spec.support.host"
local lutra = require "lutra"

local corpus, of_pocl = host.shared "ctf/corpus", host.shared "pocl/corpus"
if not (corpus and of_pocl) then
  pending "the CTF corpus is absent"
  return
end

local function field_sum(trace, path)
  local name, field = path:match "^(.*)%.([^.]*)$"
  return trace
    :fields_of(trace.events:where("name == $n", { n = name }))
    :value(("sum(`%s`)"):format(field))
end

describe("the CTF corpus", function()
  for name, right in pairs(dkjson.decode(host.read(corpus .. "/expected.json"))) do
    it("gives the recorded values for " .. name, function()
      local trace = lutra.open(ctf.unpacked(corpus .. "/" .. name .. ".tar.zst"))
      local events = trace.events
      assert.same({ right.events, right.first, right.last, right.offset_sum }, {
        #events,
        events:get "ts",
        events:value "last(ts)",
        events:value("sum(ts - $f)", { f = right.first }),
      })
      assert.same(right.by_name, data.map(events:group("name", "n = count()"), "name", "n"))
      assert.same(
        right.by_cpu or {},
        data.map(events:where("cpu"):group("cpu", "n = count()"), "cpu .. ''", "n")
      )
      for path, sum in pairs(right.field_sums or {}) do
        assert.equal(sum, field_sum(trace, path), path)
      end
      local problems = data.problems(trace)
      assert.same(
        { right.lost_events, right.lost_packets },
        { problems.lost_events or 0, problems.lost_packets or 0 }
      )
      assert.same({}, { problems.damaged_packets, problems.skipped_bytes, problems.cut_packets })
    end)
  end

  for _, name in ipairs { "overwrite", "snapshots", "variant" } do
    it("gives the events of babeltrace's text of the CTF 2 trace " .. name .. " #warns", function()
      local stem = corpus .. "/ust216_" .. name
      local from_text, once = ctf.lines(lutra.open(stem .. ".txt.zst")), {}
      for index, line in ipairs(from_text) do
        once[#once + 1] = line ~= from_text[index - 1] and line or nil
      end
      assert.same(once, ctf.lines(lutra.open(ctf.unpacked(stem .. ".ctf.tar.zst"))))
    end)
  end
end)

describe("a PoCL folder", function()
  local function results(input)
    local shell =
      "l=$(command -v lutra); PATH=/nowhere; $l pocl %s -o -; $l pocl-commands %s --format csv"
    local result = host.shell(shell:format(host.quote(input), host.quote(input)))
    assert.equal(0, result.status, result.err)
    return result.out
  end

  for _, name in ipairs { "local_v7", "remote", "remote_contexts", "two_processes" } do
    it("gives what its text gives, with no other program: " .. name, function()
      assert.equal(
        results(of_pocl .. "/" .. name .. ".txt"),
        results(of_pocl .. "/" .. name .. ".ctf")
      )
    end)
  end

  it("gives what its text gives, if it is large", function()
    assert.is_true(
      results(of_pocl .. "/big.txt.zst") == results(ctf.unpacked(of_pocl .. "/big.ctf.tar.zst"))
    )
  end)
end)
