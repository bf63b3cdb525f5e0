#pragma once

#include "common/program/program.h"

namespace binlogsync::cli {

Verb RunVerb();
Verb SnapshotVerb();
Verb WaitVerb();
Verb CheckVerb();
Verb StatusVerb();
Verb ResyncVerb();
Verb VerifyVerb();
Verb RejectedVerb();
Verb CopyVerb();
Verb ServeVerb();
Verb ImportVerb();

}  // namespace binlogsync::cli
