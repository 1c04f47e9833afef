#include "driver/program.h"

int main(int argc, char **argv) { return tilec::workerMain(argc, argv); }
