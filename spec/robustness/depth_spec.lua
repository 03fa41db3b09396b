-- Memory must not grow with the depth of slices times the rows inside them, or with rows that are never shown.
local host = require "spec.support.host"
local wire = require "spec.support.wire"

local function within(text, line)
  local cap = os.getenv "LUTRA_SANITIZED" and "" or "ulimit -v 400000;"
  return host.with_files({ t = text }, ("%s lutra %s --jobs 1"):format(cap, line))
end

describe("in 400 MB", function()
  it("each of 500 nested slices gets the times of its 60,000 states", function()
    local lines, time = {}, 0
    local function add(tid, event)
      time = time + 1
      table.insert(lines, ("t-%d [000] .... 1.%06d: %s\n"):format(tid, time, event))
    end
    local switch =
      "sched_switch: prev_comm=t prev_pid=%d prev_prio=1 prev_state=S ==> next_comm=t next_pid=%d next_prio=1"
    add(2, switch:format(2, 1))
    for depth = 1, 500 do
      add(1, "tracing_mark_write: B|1|f" .. depth)
    end
    for _ = 1, 20000 do
      add(1, switch:format(1, 2))
      add(2, "sched_wakeup: comm=t pid=1 prio=1 target_cpu=000")
      add(2, switch:format(2, 1))
    end
    for _ = 1, 500 do
      add(1, "tracing_mark_write: E|1")
    end
    add(1, switch:format(1, 2))
    local result =
      within(table.concat(lines), "top t --states --having 'sleeping == 20ms' --top 0 --format csv")
    assert.same({ 0, 501 }, { result.status, select(2, result.out:gsub("\n", "")) })
  end)

  it("each of 30,000 gaps gets the innermost of 200 functions", function()
    local events, form = {}, '{"ph":"X","cat":"%s","name":"%s","pid":%d,"tid":1,"ts":%d,"dur":%d}'
    for depth = 1, 200 do
      table.insert(
        events,
        form:format("python_function", "f" .. depth, 1, depth, 3002000 - 2 * depth)
      )
    end
    for index = 0, 30000 do
      table.insert(events, form:format("kernel", "k", 0, 1000 + 100 * index, 20))
    end
    local result =
      within("[" .. table.concat(events, ",") .. "]", "gaps t --longest --top 0 --format csv")
    assert.same({ 0, 30000 }, { result.status, select(2, result.out:gsub(",f200,", "")) })
  end)

  it("a summary spells no arguments but those of the slice that it names", function()
    local message = wire.message
    local packets = {
      wire.packet(2, 13, 1, 60, message(1, 1), 12, message(29, message(1, 1, 2, ("v"):rep(20000)))),
    }
    for n = 1, 30000 do
      local begin =
        message(9, 1, 11, 1, 23, "f", 4, message(10, "query", 17, 1), 4, message(10, "n", 4, n))
      table.insert(
        packets,
        wire.packet(2, 8, 10 * n, 13, 2, 11, begin)
          .. wire.packet(2, 8, 10 * n + 5, 11, message(9, 2, 11, 1))
      )
    end
    assert.matches('slowest slice is "f"', within(table.concat(packets), "summary t").out)
  end)

  it("ten million empty packets are refused", function()
    local result = within(("\10\0"):rep(10000000), "summary t --input-format perfetto")
    assert.matches("over a million messages of under 8 bytes", result.err)
  end)
end)
