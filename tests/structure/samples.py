"""One small file in each language. All of them say the same things, so that one set of tests fits them all.

Each imports two modules, and defines a type `Cart` with a method `total` whose cognitive complexity is 5, a function
`tax` and a constant `RATE`. Lines that are only comment say "remark", and the word `ghost` is only in comments and
strings.
"""

ECMASCRIPT = """\
import { a } from "./a";
const b = require("b");
/* remark: import ghost from "c"
   remark */
export const RATE = 19;
export class Cart {
  // remark
  total(items) {
    for (const item of items) {
      if (item && a) {
        return tax("ghost");
      } else if (b) {
        return `${RATE} ghost`;
      }
    }
  }
}
const tax = (x) => x * RATE; // ghost
"""

SAMPLES = {
    "cart.py": '''\
"""remark
import ghost  remark
remark"""
import os
from decimal import Decimal, getcontext
RATE = 19
class Cart:
    # remark
    @cached
    def total(self, items):
        for item in items:
            if item and os:
                return tax("ghost")
            elif item:
                return f"{RATE} ghost"
def tax(x):
    return x * RATE  # ghost
''',
    "cart.js": ECMASCRIPT,
    "cart.ts": ECMASCRIPT.replace("(items)", "(items: Item[]): string"),
    "cart.tsx": ECMASCRIPT.replace("x * RATE", "<b>{x * RATE}</b>"),
    "cart.go": """\
package shop
import (
	"os"
	str "strings"
)
const RATE = 19
type Cart[T any] struct{ items []T }
// remark
func (c *Cart[T]) total() int {
	for _, item := range c.items {
		if item.ok && item.paid {
			return tax("ghost")
		} else if item.ok {
			return RATE
		}
	}
}
func tax(x string) int { return RATE } // ghost
""",
    "cart.rs": """\
use std::fmt;
use crate::shop::{Item, Price};
const RATE: u32 = 19;
struct Cart<'a> { items: &'a [Item] }
impl<'a> Cart<'a> {
    /// remark
    #[inline]
    fn total(&self) -> u32 {
        for item in self.items.iter().filter(|| true) {
            if item.ok && item.paid {
                return tax("ghost");
            } else if item.ok {
                return RATE;
            }
        }
    }
}
fn tax(x: &str) -> u32 { RATE } // ghost
""",
    "Cart.java": """\
import java.util.List;
import static java.lang.Math.*;
class Cart {
  static final int RATE = 19;
  /** remark */
  @Override
  int total(List<Item> items) {
    for (Item item : items) {
      if (item.ok && item.paid) {
        return tax("ghost");
      } else if (item.ok) {
        return RATE;
      }
    }
  }
  static int tax(String x) { return RATE; } // ghost
}
""",
    "cart.c": """\
#include <stdio.h>
#include "cart.h"
#define RATE 19
typedef struct { int size; } Cart;
/* remark */
static char *total(Cart *cart) {
  for (int i = 0; i < cart->size; i++) {
    if (i && cart) {
      return tax("ghost");
    } else if (i) {
      return RATE;
    }
  }
}
int tax(char *x) { return RATE; } // ghost
""",
    "cart.cpp": """\
#include <vector>
#include "cart.h"
namespace shop {
constexpr int RATE = 19;
template <typename T>
class Cart { int size; };
// remark
template <typename T>
const Price &Cart<T>::total(Items &&items) {
  for (auto item : items) {
    if (item.ok && item.paid) {
      return tax("ghost");
    } else if (item.ok) {
      return RATE;
    }
  }
}
int tax(const char *x) { return RATE; } // ghost
}
""",
    "Cart.cs": """\
using System;
using Text = System.Text;
namespace Shop;
class Cart {
  const int RATE = 19;
  /// remark
  public int total(Item[] items) {
    foreach (var item in items) {
      if (item.Ok && item.Paid) {
        return tax("ghost");
      } else if (item.Ok) {
        return RATE;
      }
    }
  }
  static int tax(string x) => RATE; // ghost
}
""",
    "cart.rb": """\
require "json"
require_relative "item"
RATE = 19
class Cart
  # remark
  def total(items)
    while items.any?
      if items.ok && items.paid
        return tax("ghost")
      elsif items.ok
        return "#{RATE} ghost"
      end
    end
  end
end
def tax(x)
  x * RATE # ghost
end
""",
    "cart.php": """\
<?php
use Shop\\Item;
require_once 'tax.php';
const RATE = 19;
class Cart {
  // remark
  public function total($items) {
    foreach ($items as $item) {
      if ($item->ok && $item->paid) {
        return tax("ghost");
      } elseif ($item->ok) {
        return RATE;
      }
    }
  }
}
function tax($x) { return RATE; } // ghost
""",
    "Cart.kt": """\
import shop.Item
import shop.Price
const val RATE = 19
/* remark ghost
   remark */
class Cart(val items: List<Item>) {
    // remark
    override fun total(): Int {
        for (item in items) {
            if (item.ok && item.paid) {
                return tax(1)
            } else if (item.ok) {
                return RATE
            }
        }
    }
}
private fun tax(x: Int) = x * RATE
""",
}
