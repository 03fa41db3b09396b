-- Exported windows in Perfetto's trace processor, row by row, and `lutra view` in a local copy of its viewer.
local dkjson = require "dkjson"
local exported = require "spec.support.exported"
local host = require "spec.support.host"
local lutra = require "lutra"

local function node(script, ...)
  local words = { "node", host.root .. "/spec/checks/" .. script, ... }
  for index, word in ipairs(words) do
    words[index] = host.quote(word)
  end
  local result = host.shell(table.concat(words, " "))
  assert.equal(0, result.status, result.out .. result.err)
  return assert(dkjson.decode(result.out))
end

-- The lines of spec/support/exported.lua. A span that is still open has the length -1.
local QUERY = [[
with own as (
  select s.*, t.type from slice s join track t on t.id = s.track_id
  where ifnull(s.category, '') not like 'lutra.%' and ifnull(s.category, '') <> 'irq'
)
select json_object(
  'errors', (select json_group_array(name) from stats where value > 0 and severity <> 'info'),
  'sched', (
    select json_group_array(printf('%d %d %d %d %s', ts, cpu, dur, tid, end_state))
    from sched join thread using (utid) where dur > 0
  ),
  'states', (
    select json_group_array(printf('%d %d %d %s %s %s %s', s.ts, t.tid, iif(dur < 0, $TO - s.ts, dur), state,
      nullif(w.tid, 0), io_wait, blocked_function))
    from thread_state s join thread t using (utid) left join thread w on w.utid = s.waker_utid
    where dur <> 0 and t.tid > 0 and s.ts < $TO
  ),
  'irqs', (
    select json_group_array(printf('%d %d %d %s', ts, dur, cpu, iif(t.name like '%SoftIrq%', 'soft', 'hard')))
    from slice s join cpu_track t on t.id = s.track_id where dur > 0 and category = 'irq'
  ),
  'slices', (select json_group_array(printf('%d %d %s', ts, dur, name)) from own),
  'nesting', (
    select json_group_array(printf('%d %d %d %d', ts, dur, tid, depth))
    from own join thread_track t on t.id = own.track_id join thread using (utid) where dur > 0 and t.name is null
  ),
  'counters', (
    select json_group_array(printf('%d %d', ts,
      iif(name = 'cpuidle' and value = 4294967295, -1, cast(value as int) - (value < cast(value as int)))))
    from counter join counter_track t on t.id = track_id
  ),
  'arrows', (
    select json_group_array(a.name || ' > ' || b.name)
    from flow join slice a on a.id = slice_out join slice b on b.id = slice_in
  ),
  'not_traced', (
    select json_group_array(printf('%d %d %s %s', ts, dur, t.name, extract_arg(s.arg_set_id, 'debug.cause')))
    from slice s join track t on t.id = s.track_id where category = 'lutra.coverage'
  ),
  'cut', (
    select json_group_array(printf('%s %s %d', name, extract_arg(arg_set_id, 'debug.cut'),
      extract_arg(arg_set_id, 'debug.whole_dur')))
    from own where extract_arg(arg_set_id, 'debug.cut') is not null
  )
)]]

local function loaded(words, window)
  local path = host.folder() .. "/window.pftrace"
  local from, to = window.from .. "ns", window.to .. "ns"
  assert.equal(
    0,
    host.run("export", "--from", from, "--to", to, "-o", path, table.unpack(words)).status
  )
  return node("perfetto.js", assert(os.getenv "PERFETTO"), path, (QUERY:gsub("$TO", window.to)))
end

local function counted(list, pattern)
  local count = 0
  for _, text in ipairs(list) do
    count = count + (text:find(pattern) and 1 or 0)
  end
  return count
end

describe("a window in Perfetto's trace processor", function()
  for _, case in ipairs(exported.CASES) do
    local path = exported.path(case);
    (path and it or pending)("has the rows of " .. case[1] .. " #warns", function()
      local trace = lutra.open(path, { with = case.with and host.sample(case.with) })
      local window = exported.middle(trace, case.part or 5)
      local found =
        loaded({ path, case.with and "--with", case.with and host.sample(case.with) }, window)
      local differences, total = exported.differences(trace, window, found, true)
      assert.same({}, table.move(differences, 1, 10, 1, {}))
      assert.is_true(total > 0)
      for _, name in ipairs(found.errors) do
        assert.is_true(
          case.is_damaged and (name:find "loss" or name:find "mismatched") ~= nil,
          name
        )
      end
      if case.arrows then
        assert.is_true(counted(found.arrows, case.arrows) > 0)
      end
    end)
  end

  it("differs from a window that is 1 ns later #warns", function()
    local path = host.sample "demo.ftrace"
    local trace = lutra.open(path)
    local window = exported.middle(trace, 5)
    local found = loaded({ path }, { from = window.from + 1, to = window.to })
    assert.is_true(#exported.differences(trace, window, found, true) > 0)
  end)

  it("shows lost events as not traced, and says which slices are cut", function()
    local found = loaded({ host.file(exported.LOSSY) }, { from = 1002000000, to = 1019000000 })
    table.sort(found.not_traced)
    assert.same(
      { "1006000000 6000000 not traced ", "1006000000 6000000 not traced: CPU 0 lost" },
      found.not_traced
    )
    assert.same({ "load start 3000000" }, found.cut)
  end)
end)

describe("lutra view in Chromium", function()
  local function opened(...)
    local viewer, trace = assert(os.getenv "PERFETTO") .. "/..", host.sample "slow_frame.ftrace"
    local page = node("view.js", assert(os.getenv "CHROMIUM"), viewer, host.binary, trace, ...)
    assert.equal(0, page.status)
    assert.is_true(
      counted(page.tracks, "^Cpu 0$") > 0 and counted(page.tracks, "example.notes") > 0
    )
    return page
  end

  it("selects a slice", function()
    assert.matches("Choreographer#doFrame 104", opened("--slice", "doFrame").details)
  end)

  it("zooms to an instant", function()
    local page = opened("--at", "500.061", "--around", "10ms")
    assert.near(500060000000, tonumber(page.from), 1000)
    assert.near(500062000000, tonumber(page.to), 1000)
  end)
end)
