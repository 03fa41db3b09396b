-- Which code asked for a device's work, and for its memory.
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

local function layer(length)
  return torch
    .profile()
    :step(1, 0, 1000)
    :slice("user_annotation", "forward", 10, 90)
    :slice("python_function", "nn.Module: Net_0", 12, 80)
    :slice("python_function", "nn.Module: Linear_0", 14, 70)
    :slice("python_function", "linear.py(9): forward", 16, 60)
    :slice("python_function", "<built-in function linear>", 18, 50)
    :slice("cpu_op", "aten::linear", 20, 40, { args = { ["Input Dims"] = { { 8, 4 }, { 4 } } } })
    :slice("cpu_op", "aten::addmm", 22, 30)
    :add({ ph = "s", cat = "fwdbwd", name = "fwdbwd", id = 1, pid = 500, tid = 500, ts = 22 })
    :kernel("gemm", 100, length or 50, { launch = 30 })
    :slice("cpu_op", "AddmmBackward0", 200, 50, { tid = 501 })
    :add({
      ph = "f",
      cat = "fwdbwd",
      name = "fwdbwd",
      id = 1,
      pid = 500,
      tid = 501,
      ts = 200,
      bp = "e",
    })
    :slice("cpu_op", "aten::mm", 210, 20, { tid = 501 })
    :kernel("gemm_backward", 300, 30, { launch = 215, tid = 501 })
    :kernel("replayed", 400, 15, { launch = 390, call = "cudaGraphLaunch" })
    :kernel("early", 0, 5, { stream = 8 })
end

describe("a device's work", function()
  it("has the innermost slice of each role, and backward work has its forward module", function()
    assert.same(
      {
        { "early", N, N, N, N, N },
        {
          "gemm",
          "aten::addmm",
          "Linear_0",
          "forward",
          "linear.py(9): forward",
          "aten::linear [[8,4],[4]]",
        },
        { "gemm_backward", "aten::mm", "Linear_0", N, N, N },
        { "replayed", N, N, N, N, N },
      },
      data.rows(
        opened(layer()).device_work,
        "name",
        "operator",
        "module",
        "annotation",
        "python_function",
        "shape"
      )
    )
  end)

  it("keeps the module of its backward pass in an export", function()
    local exported = host.folder() .. "/out.json"
    host.run("export", layer():path(), "-o", exported)
    local trace = lutra.open(exported)
    assert.equal("Linear_0", trace.device_work:where("name == 'gemm_backward'"):get "module")
    assert.same({}, data.problems(trace))
  end)

  it("is in a slice that starts with its launch, and not in one that ends there", function()
    local profile = torch
      .profile()
      :slice("cpu_op", "before", 10, 20)
      :slice("cpu_op", "after", 30, 20)
      :kernel("a", 100, 1, { launch = 30 })
    assert.equal("after", opened(profile).device_work:get "operator")
  end)

  it("has the operator of its id, if its launch is missing", function()
    local id = { args = { ["External id"] = 4 } }
    local profile = torch.profile():slice("cpu_op", "triton_", 10, 20, id)
    profile:kernel("a", 100, 1, { args = { ["External id"] = 4 } })
    assert.equal("triton_", opened(profile).device_work:get "operator")
  end)

  it("is communication by a word that the user adds", function()
    local override = [[
      local words = require("lutra").original "models/devices/communication"
      table.insert(words, "DeepEP")
      return words]]
    local result = host.with_files({
      ["own/models/devices/communication.lua"] = override,
      ["t.json"] = torch.profile():kernel("deepep::dispatch", 1, 1):text(),
    }, "lutra top t.json --kernels --by kind --format csv")
    assert.matches("\ncommunication,1,", result.out)
  end)
end)

describe("lutra top --kernels", function()
  it("says how much work has no key, and why", function()
    local note = opened(layer()):run("top", { kernels = true, by = "module" }):notes()[1]
    assert.matches(
      "no module: 2 of 4 kernels and copies, which take 20.000 us of 100.000 us",
      note,
      1,
      true
    )
    assert.matches(
      "15.000 us was launched outside every module %(mostly in graphs.*5.000 us before the recording",
      note
    )
  end)

  it("says what to record", function()
    local trace = opened(torch.profile():kernel("a", 100, 1, { launch = 30 }))
    assert.matches(
      "with_stack=True",
      trace:run("top", { kernels = true, by = "module" }):notes()[1]
    )
    assert.matches(
      "record_shapes=True",
      trace:run("top", { kernels = true, by = "shape" }):notes()[1]
    )
  end)
end)

describe("lutra diff --kernels", function()
  it("compares kernels, or their modules", function()
    local before, after = opened(layer()), layer(80):path()
    local by_kernel = before:run("diff", { after, kernels = true }):where "change ~= 0"
    assert.same({ gemm = 30000 }, data.map(by_kernel, "short_name", "change"))
    local by_module = before:run("diff", { after, kernels = true, by = "module" }):head(1)
    assert.same(
      { { "Linear_0", 80000, 110000 } },
      data.rows(by_module, "module", "before", "after")
    )
  end)
end)

describe("a device's memory", function()
  local function with_memory()
    local profile = layer()
    for _, sample in ipairs {
      { 21, 1, 100, 512 },
      { 25, 1, 300, 512 },
      { 26, 0, 9000, 0 },
      { 220, 1, 200, 1024 },
    } do
      local args = {
        ["Device Id"] = sample[2] - 1,
        ["Device Type"] = sample[2],
        ["Total Allocated"] = sample[3],
        ["Total Reserved"] = sample[4],
      }
      profile:add {
        ph = "i",
        s = "t",
        name = "[memory]",
        pid = 500,
        tid = 500,
        ts = sample[1],
        args = args,
      }
    end
    return profile
  end

  it("has its peak and the operator there, without the host's memory", function()
    assert.same(
      { { 0, 300, 1024, 25000, "aten::addmm" } },
      data.rows(opened(with_memory()):run "device-memory")
    )
  end)

  it("holds its value in a window with no change", function()
    local rows = opened(with_memory()):run("device-memory", { from = "100us", to = "110us" })
    assert.same({ { 300, 512 } }, data.rows(rows, "allocated", "reserved"))
    rows = opened(with_memory()):run("device-memory", { from = "300us" })
    assert.same({ { 200, 1024 } }, data.rows(rows, "allocated", "reserved"))
  end)

  it("is counters, also in an export", function()
    local path = with_memory():path()
    local exported = host.folder() .. "/out.json"
    host.run("export", path, "-o", exported)
    for _, trace in ipairs { opened(with_memory()), lutra.open(exported) } do
      assert.same(
        { 100, 300, 200 },
        trace.counters:where("name == 'device 0 allocated'"):values "value"
      )
      assert.same({}, data.problems(trace))
    end
  end)

  it("says what to record if there is none", function()
    assert.matches("profile_memory=True", host.run("device-memory", layer():path()).err)
  end)
end)
