-- Frames and starts of real traces, against the values of Perfetto's trace processor and the corpus's own reader.
local cjson = require "cjson"
local data = require "spec.support.data"
local frames = require "lutra.analyses.frames"
local host = require "spec.support.host"
local lutra = require "lutra"

local EXPECTED = host.shared "mobile/corpus/expected.json"
if not EXPECTED then
  return pending "the real traces of phones are absent"
end

local function opened(name)
  return lutra.open(host.shared(name:match "^shared/formats/(.*)" or "mobile/corpus/" .. name))
end

local function known(value)
  if value ~= cjson.null then
    return value
  end
end

local function check_timeline(trace, right)
  local rows = trace.frame_timeline
  for side, name in pairs { app = "app_rows", display = "display_rows" } do
    local actual = rows:where("kind == 'actual' and side == $side", { side = side })
    assert.same(
      { right["actual_" .. name], right["actual_" .. name .. "_ns"], right[name .. "_without_end"] },
      { #actual, actual:value "sum(dur)", actual:value "count(not dur)" }
    )
  end
  local expected, of_apps =
    rows:where "kind == 'expected'", rows:where "kind == 'actual' and side == 'app'"
  assert.equal(
    right.expected_app_frames,
    #expected:where("side == 'app'"):group { "process", "token" }
  )
  assert.equal(right.expected_display_rows, #expected:where "side == 'display'")
  local displays = rows:where "kind == 'actual' and side == 'display'"
  assert.equal(
    right.app_rows_tied_to_a_display_row,
    #of_apps:semi_join(displays, "display_token = token")
  )
  assert.equal(right.app_rows_by_present_type["Late Present"], #of_apps:where "present == 'late'")

  local each = trace:run("frames", { each = true })
  assert.equal(right.app_frames, #each)
  assert.same(
    right.app_frames_by_verdict,
    data.map(each:group("verdict", "n = count()"), "verdict", "n")
  )
  assert.equal(right.app_frames_without_expected, #each:where "not overrun")
  assert.equal(right.app_frames_tied_to_slices, #each:where "ui_dur and render_dur")
  local missed = frames.of(trace):where("verdict == 'app'"):sort "-dur"
  for index, wanted in ipairs(right.worst_missed_by_app) do
    local frame = missed:with("drawn = render_ts + render_dur"):record(index)
    assert.same({
      wanted.pid,
      wanted.token,
      wanted.ts,
      wanted.dur,
      wanted.overrun,
      wanted.jank_bits,
      known(wanted.do_frame_ts),
      known(wanted.draw_frame_end),
    }, {
      frame.process,
      frame.token,
      frame.ts,
      frame.dur,
      frame.overrun,
      frame.jank,
      frame.ui_ts,
      frame.drawn,
    })
  end
end

local function check_slices(trace, right)
  local each = trace:run("frames", { each = true, slices = true }):sort "-dur"
  assert.same(
    { right.with_draw_frame, right.total_ns, right.longer_than_period, right.vsync_period },
    { #each, each:value "sum(dur)", each:value "count(late)", (frames.budget_of(trace)) }
  )
  for index, wanted in ipairs(right.longest) do
    assert.same(wanted, each:select("pid = process", "ts", "dur", "ui_dur"):record(index))
  end
end

local function check_starts(trace, right)
  local starts, phases = trace:run "startups", trace:run("startups", { phases = true })
  assert.equal(#right, #starts)
  for index, wanted in ipairs(right) do
    local start = starts:record(index)
    assert.same({
      wanted.package or wanted.bundle,
      wanted.pid,
      wanted.type,
      wanted.ts,
      wanted.dur,
      wanted.first_display,
      wanted.full_display,
    }, {
      start.package,
      start.process,
      start.type,
      start.ts,
      start.dur,
      start.first_display,
      start.full_display,
    })
    local own = phases:where("process == $process", start)
    assert.same(wanted.phases, data.map(own, "phase", "dur"))
    if wanted.main_thread then
      local times = data.map(
        trace:run("why", { startup = true }):group("state", "time = sum(total)"),
        "state",
        "time"
      )
      times.before_the_thread = times["not traced"]
      assert.equal(wanted.main_thread.running, times.running)
      -- The two readers differ on a new thread's first wait, and on a wake-up just before its thread's switch.
      for state, time in pairs(wanted.main_thread) do
        assert.near(time, times[state] or 0, 100000, state)
      end
    end
  end
end

local CHECKS =
  { frame_timeline = check_timeline, frames_from_slices = check_slices, starts = check_starts }

for name, right in pairs(cjson.decode(host.read(EXPECTED)).files) do
  for key, check in pairs(CHECKS) do
    if right[key] then
      it(("%s gives its %s #warns"):format(name, key), function()
        check(opened(name), right[key])
      end)
    end
  end
end

it(
  "the summary of a cold start begins with it, and its command explains the slowest phase",
  function()
    local out =
      host.run("summary", host.shared "mobile/corpus/android15_cold_start.pftrace.zst").out
    local finding, command = out:match "^([^\n]*)\n([^\n]*)"
    assert.matches(
      'The cold start of .* took 1%.531 s .* slowest phase was "first frame", with 1%.119 s',
      finding
    )
    assert.matches(
      '^The phase "first frame" of the cold start .*: 1%.119 s',
      host.shell(command).out
    )
  end
)
