-- Running the lutra binary as a user would, in folders of the specs' own.
local lfs = require "lfs"
local settings = require "lutra.base.settings"

local host = { binary = os.getenv "LUTRA_EMULATED" or settings.binary, root = lfs.currentdir() }

function host.quote(word)
  return "'" .. tostring(word):gsub("'", [['\'']]) .. "'"
end

function host.read(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read "a"
end

local function make_folder(path)
  if path and not lfs.attributes(path) then
    make_folder(path:match "^(.+)/")
    assert(lfs.mkdir(path))
  end
end

function host.write(path, text)
  make_folder(path:match "^(.+)/")
  local file <close> = assert(io.open(path, "wb"))
  assert(file:write(text))
  return path
end

function host.list(folder)
  local names = {}
  for name in lfs.dir(folder) do
    names[#names + 1] = name ~= "." and name ~= ".." and name or nil
  end
  table.sort(names)
  return names
end

function host.exists(path)
  return lfs.symlinkattributes(path) ~= nil
end

function host.sample(name)
  return host.root .. "/spec/samples/" .. name
end

-- The folder of real traces and reference scripts, which is not part of the project.
function host.shared(name)
  local path = (os.getenv "LUTRA_SHARED" or host.root .. "/../shared") .. "/formats/" .. name
  return host.exists(path) and path or nil
end

-- Spec files that run side by side each get a folder of their own.
local scratch, made = os.getenv "LUTRA_SCRATCH" or host.root .. "/build/scratch/alone", 0
os.execute(("rm -rf %s && mkdir -p %s"):format(host.quote(scratch), host.quote(scratch)))

function host.folder()
  made = made + 1
  local path = scratch .. "/" .. made
  while not lfs.mkdir(path) do
    path = path .. "x"
  end
  return path
end

function host.file(text, name)
  return host.write(host.folder() .. "/" .. (name or "trace"), text)
end

-- Runs shell text in which `lutra` is the binary under test. Gives out, err and status.
function host.shell(text, folder)
  local streams = host.folder()
  local command = table.concat({
    "cd " .. host.quote(folder or streams),
    "unset LUTRA_PATH BROWSER DISPLAY WAYLAND_DISPLAY",
    "export XDG_CONFIG_HOME=" .. host.quote(streams .. "/config"),
    "export XDG_STATE_HOME=" .. host.quote(streams .. "/state"),
    "export PATH=" .. host.quote(host.binary:match "^(.*)/") .. ":$PATH",
    ("{\n%s\n} </dev/null >%s 2>%s"):format(
      text,
      host.quote(streams .. "/.out"),
      host.quote(streams .. "/.err")
    ),
  }, "\n")
  local _, how, code = os.execute(command)
  return {
    out = host.read(streams .. "/.out"),
    err = host.read(streams .. "/.err"),
    status = how == "signal" and 128 + code or code,
  }
end

-- Runs shell text in a folder with these files. Those under own/ are on the search path.
function host.with_files(files, text)
  local folder = host.folder()
  for name, content in pairs(files) do
    host.write(folder .. "/" .. name, content)
  end
  return host.shell("export LUTRA_PATH=/nowhere:own\n" .. text, folder)
end

function host.run(...)
  local words = { "lutra" }
  for index, word in ipairs { ... } do
    words[index + 1] = host.quote(word)
  end
  return host.shell(table.concat(words, " "))
end

return host
