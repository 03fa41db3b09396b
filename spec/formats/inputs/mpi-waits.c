/* Four ranks at 1 Gflop/s, so that 1e6 flops take 1 ms. Five rounds, each with known waits. */
#include <mpi.h>
#include <stdlib.h>
static char small[64], big[1 << 20], other[1 << 20];
int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int r, n, slow = argc > 1 ? atoi(argv[1]) : 2;
  double one = 1, sum;
  MPI_Comm_rank(MPI_COMM_WORLD, &r);
  MPI_Comm_size(MPI_COMM_WORLD, &n);
  for (int round = 0; round < 5; round++) {
    /* A late sender: rank 1 waits 8 ms for rank 0. */
    if (r == 0) smpi_execute_flops(8e6), MPI_Send(small, 64, MPI_CHAR, 1, 1, MPI_COMM_WORLD);
    if (r == 1) MPI_Recv(small, 64, MPI_CHAR, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    /* A late receiver: rank 2's large message waits 5 ms for rank 3. */
    if (r == 2) MPI_Send(big, sizeof big, MPI_CHAR, 3, 2, MPI_COMM_WORLD);
    if (r == 3) smpi_execute_flops(5e6), MPI_Recv(big, sizeof big, MPI_CHAR, 2, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    /* A ring in which one rank sends 3 ms late. */
    MPI_Request q[2];
    MPI_Irecv(other, 4096, MPI_CHAR, (r + n - 1) % n, 3, MPI_COMM_WORLD, q);
    smpi_execute_flops(r == slow ? 4e6 : 1e6);
    MPI_Isend(big, 4096, MPI_CHAR, (r + 1) % n, 3, MPI_COMM_WORLD, q + 1);
    MPI_Waitall(2, q, MPI_STATUSES_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    /* The same rank comes 20 ms late to a reduction. */
    smpi_execute_flops(r == slow ? 30e6 : 10e6);
    MPI_Allreduce(&one, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    MPI_Bcast(small, 64, MPI_CHAR, 0, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  MPI_Finalize();
  return 0;
}
