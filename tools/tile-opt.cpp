#include "driver/program.h"

int main(int argc, char **argv) { return tilec::optMain(argc, argv); }
