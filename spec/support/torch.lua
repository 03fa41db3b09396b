-- Writes small PyTorch profiles. Times are in microseconds.
local cjson = require "cjson"
local host = require "spec.support.host"

local torch = {}

local Profile = {}
Profile.__index = Profile

function torch.profile(rank, world_size)
  local profile = setmetatable({ events = {}, launches = 0 }, Profile)
  profile.info = rank and { rank = rank, world_size = world_size }
  return profile
end

function Profile:add(event)
  table.insert(self.events, event)
  return self
end

-- A slice of the host, on thread 500 unless `more.tid` says otherwise.
function Profile:slice(category, name, ts, dur, more)
  more = more or {}
  return self:add {
    ph = "X",
    cat = category,
    name = name,
    pid = 500,
    tid = more.tid or 500,
    ts = ts,
    dur = dur,
    args = more.args,
  }
end

function Profile:step(number, ts, dur)
  return self:slice("user_annotation", "ProfilerStep#" .. number, ts, dur)
end

-- A kernel on stream 7. `more.launch` is the start of a call of 2 us that launches it.
function Profile:kernel(name, ts, dur, more)
  more = more or {}
  local args = more.args or {}
  self.launches = self.launches + 1
  args.correlation = self.launches
  if more.launch then
    local own = { tid = more.tid, args = { correlation = self.launches } }
    self:slice("cuda_runtime", more.call or "cudaLaunchKernel", more.launch, more.lasts or 2, own)
  end
  local category = more.category or "kernel"
  return self:add {
    ph = "X",
    cat = category,
    name = name,
    pid = 0,
    tid = more.stream or 7,
    ts = ts,
    dur = dur,
    args = args,
  }
end

-- A collective of `elements` floats, which is launched 5 us before it starts.
function Profile:collective(op, ts, dur, group, size, elements)
  return self:kernel("ncclDevKernel_Generic", ts, dur, {
    launch = ts - 5,
    stream = 20,
    args = {
      ["Collective name"] = op,
      ["Process Group Name"] = group,
      ["Group size"] = size,
      ["In msg nelems"] = elements,
      ["Out msg nelems"] = elements,
      dtype = "Float",
    },
  })
end

function Profile:text()
  return cjson.encode { distributedInfo = self.info, traceEvents = self.events }
end

function Profile:path()
  return host.file(self:text(), "trace.json")
end

-- A folder with a file for each profile.
function torch.job(profiles)
  local folder = host.folder()
  for index, profile in ipairs(profiles) do
    host.write(("%s/%d.json"):format(folder, index), profile:text())
  end
  return folder
end

return torch
