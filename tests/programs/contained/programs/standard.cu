#include <algorithm>
#include <chrono>
#include <iomanip>
#include <iostream>
#include <numeric>
#include <vector>
using namespace std;

vector<float> halves(int count) {
    vector<float> made;
    for (int k = 0; k < count; k++) made.push_back(k / 2.0f);
    return made;
}

int main() {
    auto start = chrono::steady_clock::now();
    vector<int> v = {3, 1, 2}, fives(2, 5), copied = v;
    sort(v.begin(), v.end(), [](int a, int b) { return a > b; });
    for (auto &each : v) each *= 10;
    for (int each : v) cout << setw(4) << each;
    cout << ' ' << copied[0] << ' ' << fives.back() << ' ' << v.size() << endl;

    vector<float> h = halves(5);
    vector<vector<int>> table(2, vector<int>(3));
    table[0][1] = 9;
    cout << accumulate(h.begin(), h.end(), 0.0) << " " << table[0][1] << table[1][1] << "\n";
    cout << 1 / 3.0 << " " << 1e7f << " " << fixed << setprecision(2) << 2.0 << " " << hex << -1 << " " << true << endl;

    auto end = chrono::steady_clock::now();
    chrono::duration<double, milli> taken = end - start;
    cout << boolalpha << (taken.count() >= chrono::duration_cast<chrono::milliseconds>(end - start).count()) << endl;
}
