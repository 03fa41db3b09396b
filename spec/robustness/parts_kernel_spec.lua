-- Parts and disguises of kernels' captures, against the whole. spec/support/parts has the rules.
local machine = require "spec.support.parts.machine"
local parts = require "spec.support.parts.compare"

local function capture(...)
  parts.declare({ it = it, pending = pending }, ...)
end

local function disguised_text(text, disguise)
  local function id(before, digits, after)
    local number = tonumber(digits)
    return before .. (disguise.id and number > 0 and disguise.id(number) or number) .. after
  end
  for _, pattern in ipairs {
    "(%-)(%d+)( +[(%[])",
    "(%( *)(%d+)(%) %[)",
    "(pid=)(%d+)(%f[%D])",
    "(: %u|)(%d+)(%f[%D])",
  } do
    text = text:gsub(pattern, id)
  end
  return (
    text:gsub(" (%d+)(%.%d+: )", function(seconds, fraction)
      return " " .. seconds + (disguise.shift or 0) // 1000000000 .. fraction
    end)
  )
end

describe("a capture of a kernel:", function()
  capture("simulated text", "ftrace", machine.recorded_as("ftrace", 1))
  capture("simulated trace.dat", "tracedat", machine.recorded_as("tracedat", 2))
  capture("simulated .sys", "hitrace", machine.recorded_as("hitrace", 3))
  capture("simulated Perfetto", "perfetto", machine.recorded_as("perfetto", 4))
  capture("simulated .htrace", "htrace", machine.recorded_as("htrace", 6))
  capture("simulated perf.data", "perf", machine.recorded_as("perf", 7))
  capture("simulated CTF", "ctf", machine.recorded_as("ctf", 5))
  capture(
    "ohos5_ffrt.ftrace",
    "ftrace",
    parts.shared("ftrace/corpus/ohos5_ffrt.ftrace.zst", disguised_text)
  )
  capture(
    "tracecmd_raw",
    "ftrace_in_order",
    parts.shared("ftrace/corpus/tracecmd_raw.txt", disguised_text)
  )
  capture("ohos5_ffrt.sys", "hitrace", parts.shared "ftrace/corpus/ohos5_ffrt.sys.zst")
  capture("ohos_ffrt", "hiprofiler_markers", parts.shared "mobile/corpus/ohos_ffrt.htrace.zst")
  capture("x86_v7", "compressed_tracedat", parts.shared "tracedat/corpus/x86_v7.dat")
  capture("arm32_v6", "tracedat", parts.shared "tracedat/corpus/arm32_v6.dat.zst")
  capture("arm64_v6", "tracedat", parts.shared "tracedat/corpus/arm64_v6.dat.zst")
  capture("android_startup", "perfetto", parts.shared "perfetto/corpus/android_startup.pftrace.zst")
  capture("android_samples", "perfetto", parts.shared "stacks/corpus/android_samples.pftrace.zst")
  capture("phases_script", "ftrace_in_order", parts.shared "stacks/corpus/phases_script.txt.zst")
  capture("android_plain", "perfetto", parts.shared "perfetto/corpus/android_plain.pftrace.zst")
  capture(
    "android12_jank_log",
    "perfetto",
    parts.shared "mobile/corpus/android12_jank_log.pftrace.zst"
  )
  capture("kernel_split_files", "ctf", parts.shared "ctf/corpus/kernel_split_files.ctf.tar.zst")
  capture("kernel_aligned", "ctf", parts.shared "ctf/corpus/kernel_aligned.ctf.tar.zst")
end)
