local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"
local torch = require "spec.support.torch"

local N = data.NULL

local function opened(profile)
  local trace = lutra.open(profile:path())
  assert.same({}, data.problems(trace))
  return trace
end

local function parts(profile, options)
  return data.map(opened(profile):run("critical-path", options), "part", "total // 1000")
end

-- The host waits for a kernel until 204, loads for 96 us, and launches the next at 300.
local function with_a_loader()
  return torch
    .profile()
    :kernel("first", 100, 100, { launch = 90 })
    :slice("cuda_runtime", "cudaStreamSynchronize", 95, 109)
    :slice("python_function", "train.py(3): load", 210, 80)
    :slice("python_function", "<built-in function sleep>", 220, 60)
    :kernel("second", 310, 40, { launch = 300 })
end

describe("lutra critical-path", function()
  it("follows a stream's queue", function()
    local profile =
      torch.profile():kernel("a", 100, 50, { launch = 90 }):kernel("b", 153, 20, { launch = 95 })
    assert.same({ compute = 70, queue = 3 }, parts(profile))
  end)

  it("goes through the host to the work that the host waited for", function()
    assert.same({ compute = 140, sync = 4, host = 96, launch = 10 }, parts(with_a_loader()))
  end)

  it("takes the call of a copy for a wait, if the copy ends during it", function()
    local copy = { launch = 90, lasts = 45, call = "cudaMemcpy", category = "gpu_memcpy" }
    local profile =
      torch.profile():kernel("Memcpy DtoH", 100, 30, copy):kernel("b", 160, 10, { launch = 150 })
    assert.same({ copy = 30, sync = 5, host = 15, launch = 10, compute = 10 }, parts(profile))
  end)

  it("leaves out work that runs beside the host, which does not wait for it", function()
    local profile =
      torch.profile():kernel("a", 100, 50, { launch = 90 }):kernel("b", 210, 20, { launch = 200 })
    assert.same({ host = 100, launch = 10, compute = 20 }, parts(profile))
  end)

  it("guesses a wait for another stream, but not for work that was asked for later", function()
    local profile = torch
      .profile()
      :kernel("ncclAllReduce", 100, 100, { launch = 80, stream = 20 })
      :kernel("waiting", 205, 10, { launch = 85 })
      :kernel("later", 100, 103, { launch = 90, stream = 21 })
    assert.same({ communication = 100, queue = 5, compute = 10 }, parts(profile))
  end)

  it("ends on work of no length that could wait for each other", function()
    local profile = torch
      .profile()
      :kernel("a", 100, 10)
      :kernel("b", 200, 0, { stream = 8 })
      :kernel("c", 200, 0, { stream = 9 })
    assert.same({ compute = 10, queue = 90 }, parts(profile))
    assert.matches("no launches", opened(profile):run("critical-path"):notes()[1])
  end)

  it("cuts the path at each step's window, and at the user's", function()
    local profile = with_a_loader():step(1, 0, 205):step(2, 205, 200)
    assert.same({
      { 1, "compute", 100 },
      { 2, "host", 96 },
      { 2, "compute", 40 },
      { 2, "launch", 10 },
      { 2, "sync", 4 },
    }, data.rows(opened(profile):run "critical-path", "step", "part", "total // 1000"))
    assert.same({ host = 50, launch = 5 }, parts(profile, { from = "250us", to = "305us" }))
  end)

  it("names the kernels, and the host's slices with their callers", function()
    local rows =
      opened(with_a_loader()):run("critical-path", { by = "name", having = "total > 15us" })
    assert.same({
      { "compute", "first", N, 100 },
      { "host", "<built-in function sleep>", "train.py(3): load", 60 },
      { "compute", "second", N, 40 },
      { "host", "train.py(3): load", N, 20 },
      { "host", N, N, 16 },
    }, data.rows(rows, "part", "name", "within", "total // 1000"))
  end)

  it("takes the work that names no device as one device", function()
    local log = host.read(host.sample "pocl/basic.txt"):gsub("dev_id = %w+, ", "")
    local rows = lutra.open(host.file(log)):run "critical-path"
    assert.same({ { N, "compute", 7000 } }, data.rows(rows, "device", "part", "total"))
  end)

  it("does not blame the host where the file is cut", function()
    local result = host.run(
      "critical-path",
      host.file(with_a_loader():text():gsub("%].*", ",")),
      "--format",
      "csv"
    )
    assert.matches("not_traced,110000,", result.out)
    assert.not_matches("host", result.out)
  end)
end)

describe("lutra gaps --by", function()
  it("splits the idle time by the host's slice, up to the launch", function()
    assert.same(
      {
        { "host_wait", "<built-in function sleep>", 60 },
        { "host_wait", "train.py(3): load", 20 },
        { "host_wait", N, 16 },
        { "launch", N, 10 },
        { "host_wait", "cudaStreamSynchronize", 4 },
      },
      data.rows(
        opened(with_a_loader()):run("gaps", { by = "host" }),
        "cause",
        "host",
        "idle // 1000"
      )
    )
  end)

  it(
    "looks at another thread that launches work, where the launching one is in no slice",
    function()
      local profile = torch
        .profile()
        :kernel("forward", 100, 10, { launch = 90 })
        :slice("cpu_op", "aten::loss", 110, 90)
        :slice("cpu_op", "unrelated", 150, 20, { tid = 502 })
        :kernel("backward", 200, 10, { launch = 200, tid = 501 })
      local rows = opened(profile):run("gaps", { by = "host" })
      assert.same({ ["aten::loss"] = 90 }, data.map(rows, "host", "idle // 1000"))
    end
  )

  it("gives each step the idle time in its window", function()
    local trace = opened(with_a_loader():step(1, 0, 205):step(2, 205, 200))
    assert.same(
      { { 2, 110 } },
      data.rows(trace:run("gaps", { by = "step" }), "step", "idle // 1000")
    )
    assert.matches("has no steps", host.run("gaps", with_a_loader():path(), "--by", "step").err)
  end)
end)

describe("the finding on what bounds a device", function()
  it("names the host and its slice", function()
    local profile = with_a_loader()
      :slice("python_function", "wait", 360, 600)
      :kernel("c", 1000, 10, { launch = 990 })
    local first = host.run("summary", profile:path()).out:match "[^\n]*"
    assert.matches("What bounds device 0 is waiting for the host, with 87.9%", first, 1, true)
    assert.matches('is "wait", with 600.000 us', first, 1, true)
  end)

  it("does not blame a small slice for time that is in none", function()
    local profile = with_a_loader():kernel("c", 1000, 10, { launch = 990 })
    assert.matches(
      "is code for which the trace has no slice",
      host.run("summary", profile:path()).out
    )
  end)

  it("names compute and its operator", function()
    local profile =
      torch.profile():slice("cpu_op", "aten::mm", 80, 15):kernel("gemm", 100, 50, { launch = 90 })
    assert.matches(
      'is compute, with 100.0%% .* is "aten::mm"',
      host.run("summary", profile:path()).out
    )
  end)

  it("does not blame the host for a device that is hardly idle", function()
    local profile = torch
      .profile()
      :kernel("a", 100, 980, { launch = 90 })
      :kernel("b", 1090, 10, { launch = 1085 })
    local out = host.run("summary", profile:path()).out
    assert.not_matches("What bounds", out)
    assert.matches("the device is idle for only 1.0%", out, 1, true)
  end)

  it("says nothing without launches", function()
    local profile = torch.profile():kernel("a", 100, 10):kernel("b", 200, 10)
    assert.not_matches("critical path", host.run("summary", profile:path()).out)
  end)

  it("finds the sleep that makes a real job's rank slow", function()
    local out = host.run("summary", host.sample "job").out
    assert.matches("^%* The straggler is rank 2", out)
    assert.matches(
      'rank 2 spends .* waiting for its host%. .*"<built%-in function sleep>" within',
      out
    )
  end)
end)
