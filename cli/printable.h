#pragma once

#include "common/service/printable.h"
