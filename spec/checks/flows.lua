-- Flows, row by row beside Perfetto's trace processor. readers.lua runs this.
local assert = require "luassert"
local busted = require "busted"
local captures = require "spec.support.captures"
local host = require "spec.support.host"
local lutra = require "lutra"

-- The processor also draws arrows for binder calls and between the rows of the frame timeline.
local QUERY = [[select group_concat(line, char(10)) from (
  select a.ts || ' ' || ifnull(a.name, '') || ' > ' || b.ts || ' ' || ifnull(b.name, '') as line
  from flow join slice a on a.id = slice_out join slice b on b.id = slice_in
  where a.category is not 'binder' and a.id not in (select id from actual_frame_timeline_slice))]]

local function output_of(command)
  local result = host.shell(command)
  assert.equal(0, result.status, result.err)
  return result.out
end

local function expected_lines(path)
  local script, lines = host.quote(host.root .. "/spec/checks/perfetto.js"), {}
  local folder = host.quote(assert(os.getenv "PERFETTO"))
  local command = ("node %s %s %s %s"):format(script, folder, host.quote(path), host.quote(QUERY))
  for line in output_of(command):gmatch "[^\n]+" do
    table.insert(lines, line)
  end
  table.sort(lines)
  return lines
end

-- The processor has only the slices' starts. For an instant, that is the time of the arrow's end.
local function found_lines(path)
  local trace = lutra.open(path)
  local rows = trace.flows
    :beside(trace.slices:pick(trace.flows, "source"):select "start = ts")
    :beside(trace.slices:pick(trace.flows, "target"):select "stop = ts")
    :with { "start = start or ts", "stop = stop or arrival" }
  local template = lutra.template "{start} {source_name} > {stop} {target_name}"
  local lines = template:each(rows, "line"):values "line"
  table.sort(lines)
  return lines
end

busted.describe("the flows of Perfetto's trace processor", function()
  local function compare(path)
    local expected = expected_lines(path)
    assert.is_true(#expected > 0)
    assert.same(expected, found_lines(path))
  end

  busted.it("are the same in every syntax", function()
    compare(host.file(captures.perfetto_flows()))
  end)

  for _, name in ipairs { "perfetto/corpus/chrome_scroll", "mobile/corpus/android15_cold_start" } do
    local path = host.shared(name .. ".pftrace.zst");
    (path and busted.it or busted.pending)("are the same in " .. name, function()
      compare(host.file(output_of("zstd -dc " .. host.quote(path))))
    end)
  end
end)
