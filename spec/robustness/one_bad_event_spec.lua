-- A trace is never refused for damage inside one event, and loses no other.
local host = require "spec.support.host"
local lutra = require "lutra"

-- Each keeps the event's length, so that a binary format's framing stays whole.
local DAMAGE = {
  ["large numbers"] = function(length)
    return ("9"):rep(length)
  end,
  ["high bytes"] = function(length)
    return ("\xff"):rep(length)
  end,
  letters = function(length)
    return ("z"):rep(length)
  end,
}

-- For each sample, the table that has a row for each event, and how many bytes at its start and end frame it.
local SAMPLES = {
  { "demo.ftrace", "events" },
  { "chrome/rank0.json", "events", framing = 1 },
  { "chrome/page.json", "events", framing = 1 },
  { "pocl/basic.txt", "events" },
  { "pocl/pocl_text.log", "events" },
  { "utrace/basic.csv", "events" },
  { "ascend/two_streams", "hwts", framing = 4 },
  { "simgrid/exchange/list.txt", "actions" },
  { "paje/plain.paje", "mpi_calls" },
  { "stacks/phases.folded", "sample_events" },
  { "tracedat/01_records.dat", "events", framing = 2 },
  { "hitrace/01_nameless_switches.sys", "events", framing = 2 },
  { "htrace/01_ftrace_plugin.htrace", "events", framing = 2 },
  { "perfetto/08_old_kernel.pftrace", "events", framing = 2 },
  { "perfetto/11_tracks.pftrace", "track_events", framing = 2 },
}

local TRIALS = os.getenv "LUTRA_SANITIZED" and 2 or 12

local function examine(path, name)
  local trace = lutra.open(path, { mhz = 100 })
  for _, other in ipairs(trace:tables()) do
    trace[other]:render "json"
  end
  trace:run "summary"
  return #trace[name]
end

for _, sample in ipairs(SAMPLES) do
  local name, framing = sample[2], sample.framing or 0
  it(("damage inside an event of %s costs only that event #warns"):format(sample[1]), function()
    local folder, copied = host.folder(), sample[1]:gsub("/list%.txt$", "")
    assert(os.execute(("cp -r %s %s/"):format(host.quote(host.sample(copied)), host.quote(folder))))
    local path = folder .. "/" .. copied:match "[^/]*$" .. sample[1]:sub(#copied + 1)
    local events = lutra.open(path, { mhz = 100 })[name]
    local count, places =
      #events, events:select("file = file(raw)", "at = offset(raw)", "size = #raw")
    places = places:where("size > 2 * $framing + 2", { framing = framing }):records()
    math.randomseed(1)
    for kind, damage in pairs(DAMAGE) do
      for _ = 1, TRIALS do
        local place = places[math.random(#places)]
        local whole = host.read(place.file)
        local first = place.at + math.random(framing, place.size - framing - 1)
        local length = math.min(math.random(20), place.at + place.size - framing - first)
        os.remove(place.file)
        host.write(
          place.file,
          whole:sub(1, first) .. damage(length) .. whole:sub(first + length + 1)
        )
        local is_read, left = pcall(examine, path, name)
        local trial = ("%d %s at byte %d: %s"):format(length, kind, first, left)
        assert.is_true(is_read and left >= count - 1, trial)
        os.remove(place.file)
        host.write(place.file, whole)
      end
    end
  end)
end
