-- The markers that show an app's start, for `lutra startups`. To change one:
--   lutra new override formats/common/startups
--
-- Each text is a Lua pattern for the name of a slice or an instant.
return {
  android = {
    -- From Android 13, a start is this async slice. The instant with its number names the type and the package.
    launch = "^launchingActivity#(%d+)$",
    outcome = "^launchingActivity#(%d+):([%a-]+):?(.*)$",
    -- The outcomes that are starts, and the type of each.
    completed = {
      completed = true,
      ["completed-cold"] = "cold",
      ["completed-warm"] = "warm",
      ["completed-hot"] = "hot",
    },
    -- Before that, a start ends with this async slice. From Android 10 it begins with an intent, and must be finished.
    launching = "^launching: (.*)$",
    intent = "^MetricsLogger:launchObserverNotifyIntentStarted$",
    finished = "^MetricsLogger:launchObserverNotifyActivityLaunchFinished$",
    -- The slices of the app's main thread that begin a phase, in order. The first that a start has gives its type.
    phases = {
      { "bind", "^bindApplication$", type = "cold" },
      { "create", "^activityStart$", type = "warm" },
      { "resume", "^activityResume$", type = "hot" },
    },
    -- What a process is called before it takes its app's name.
    unnamed = {
      zygote = true,
      zygote64 = true,
      usap32 = true,
      usap64 = true,
      main = true,
      ["<pre-initialized>"] = true,
    },
    fully_drawn = "^reportFullyDrawn",
  },

  openharmony = {
    -- The system's slices that begin a phase before the app's process is attached, in order.
    before = {
      { "touch", "client dispatch touchId:" },
      { "request", "AbilityManagerClient::StartUIAbilityBySCB" },
      { "load", "AppMgrServiceInner::LoadAbility%(" },
    },
    -- There is one start for each of these. The capture is the app's bundle.
    application = "AppMgrServiceInner::AttachApplication%(.*##(.*)$",
    -- The app's own slice with that bundle.
    ability = "MainThread::HandleLaunchAbility%(.*##(.*)$",
    -- The first of these that the app has. A process with none starts in the background.
    foreground = {
      "AbilityThread::HandleAbilityTransaction",
      "MainThread::HandleForegroundApplication",
    },
  },
}
